import { clsx } from "clsx";
import { CircleAlert, CircleCheck, LoaderCircle } from "lucide-react";
import type { MilestoneState, MilestoneView } from "@/api/generated";

const WORDS: Record<MilestoneState, string> = {
  waiting: "Not begun",
  running: "Being built",
  done: "Built",
  failed: "Not finished",
};

export function MilestoneList({ milestones }: { milestones: readonly MilestoneView[] }) {
  return (
    <ol aria-label="Milestones" className="space-y-2">
      {milestones.map(({ title, outcome, state }, index) => (
        <li key={index} className="relative flex gap-2.5">
          <MilestoneMark state={state} number={index + 1} />
          <div className="min-w-0 flex-1 wrap-anywhere">
            <p className="font-medium">
              {title} <span className={state === "failed" ? "ml-1 text-xs text-bad" : "sr-only"}>{WORDS[state]}</span>
            </p>
            {outcome !== title && <p className="text-small text-muted">{outcome}</p>}
          </div>
        </li>
      ))}
    </ol>
  );
}

export function MilestoneMark({ state, number }: { state: MilestoneState; number: number }) {
  return (
    <span
      aria-hidden
      className={clsx(
        "grid size-5 shrink-0 place-items-center rounded-full text-xs text-muted tabular-nums *:size-5",
        state === "waiting" && "border border-edge",
      )}
    >
      {state === "waiting" && number}
      {state === "running" && <LoaderCircle className="animate-spin text-warn" />}
      {state === "done" && <CircleCheck className="text-good" />}
      {state === "failed" && <CircleAlert className="text-bad" />}
    </span>
  );
}
