import { Hammer, LoaderCircle, ShieldAlert, ShieldCheck, ShieldQuestionMark } from "lucide-react";
import type { ItemOf, VerificationItem } from "@/log/items";
import { failedCheckTitle, firstFailure, isBar } from "@/project/checks";
import { Output } from "@/ui/Output";
import { Advice, CheckList, CheckOutputs } from "../jobs/Checks";
import { OldFailures } from "./OldFailures";
import { RowDisclosure } from "./RowDisclosure";

export function Verification({ item }: { item: ItemOf<"verification"> }) {
  const { icon, verdict } = describe(item);
  const failed = item.checks.filter(isBar);
  const summary = (
    <>
      {icon}
      <span className="font-semibold text-ink">Verifier</span>
      {verdict}
    </>
  );
  return (
    <div className="py-2">
      <article aria-label="Verifier" className="rounded-xl border bg-card px-3 py-1 shadow-rest">
        {item.checks.length === 0 ? (
          <p className="flex min-h-8 items-center gap-2 text-small text-muted">{summary}</p>
        ) : (
          <>
            <RowDisclosure id={item.key} summary={summary} defaultOpen={failed.length > 0}>
              <CheckOutputs checks={item.checks} shown={failed.length > 0 ? failed : item.checks} />
            </RowDisclosure>
            <div className="pt-0.5 pb-2">
              <CheckList checks={item.checks} />
            </div>
            <OldFailures checks={item.checks} />
            <Advice checks={item.checks} />
          </>
        )}
      </article>
    </div>
  );
}

function describe({ state, checks }: VerificationItem) {
  if (state === "running")
    return { icon: <LoaderCircle className="animate-spin text-warn" />, verdict: "Running the checks…" };
  if (state === "unfinished") return { icon: <ShieldQuestionMark />, verdict: "The checks did not finish" };
  if (firstFailure(checks))
    return { icon: <ShieldAlert className="text-bad" />, verdict: `The ${failedCheckTitle(checks)} failed` };
  if (checks.some(({ isOldFailure }) => isOldFailure))
    return { icon: <ShieldCheck className="text-good" />, verdict: "The app works, and nothing new fails" };
  if (checks.some(({ outcome }) => outcome === "passed"))
    return { icon: <ShieldCheck className="text-good" />, verdict: "The checks passed" };
  return { icon: <ShieldQuestionMark />, verdict: "There were no checks to run" };
}

export function Repair({ item }: { item: ItemOf<"repair"> }) {
  const summary = (
    <>
      <Hammer className="text-warn" />
      <span className="shrink-0 font-semibold text-ink">
        Repair {item.number} of {item.maxRepairs}
      </span>
      <span className="truncate">asked for by the verifier</span>
    </>
  );
  return (
    <RowDisclosure id={item.key} summary={summary}>
      <Output label="What the agent was asked" text={item.brief ?? ""} />
    </RowDisclosure>
  );
}
