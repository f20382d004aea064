import { Hammer, LoaderCircle, ShieldAlert, ShieldCheck, ShieldQuestionMark } from "lucide-react";
import { checkTitle } from "@/lib/format";
import type { ItemOf, VerificationItem } from "@/log/items";
import { Output } from "@/ui/Output";
import { CheckList, CheckOutputs } from "../jobs/Checks";
import { RowDisclosure } from "./RowDisclosure";

export function Verification({ item }: { item: ItemOf<"verification"> }) {
  const { icon, verdict } = describe(item);
  const failed = item.checks.filter(({ outcome }) => outcome === "failed");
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
              <CheckOutputs checks={failed.length > 0 ? failed : item.checks} />
            </RowDisclosure>
            <div className="pt-0.5 pb-2">
              <CheckList checks={item.checks} />
            </div>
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
  const failed = checks.find(({ outcome }) => outcome === "failed");
  if (failed) return { icon: <ShieldAlert className="text-bad" />, verdict: `The ${checkTitle(failed.name)} failed` };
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
