import { clsx } from "clsx";
import { ChevronDown } from "lucide-react";
import { Collapsible } from "radix-ui";
import type { MilestoneState } from "@/api/generated";
import { viewOfPlan, type Plan } from "@/log/plan";
import { describeBudget, describeProgress } from "@/project/planWords";
import { MilestoneList } from "./MilestoneList";
import { EditButton, PauseButton, StopButton } from "./PlanButtons";

const SEGMENTS: Record<MilestoneState, string> = {
  waiting: "bg-line",
  running: "bg-sun",
  done: "bg-good",
  failed: "bg-bad",
};

/** The open plan in one line of the job strip, which unfolds to its milestones. */
export function PlanProgress({ plan }: { plan: Plan }) {
  const view = viewOfPlan(plan);
  return (
    <Collapsible.Root asChild>
      <section aria-label="Plan progress" className="border-t">
        <div className="flex items-center gap-1 p-1">
          <Collapsible.Trigger className="group min-w-0 flex-1 space-y-1.5 rounded-xl px-2 py-1.5 -outline-offset-2 hover:bg-hover">
            <span className="flex items-center gap-1 text-xs tabular-nums">
              <span className="font-medium">{describeProgress(view)}</span>
              <ChevronDown className="size-3.5 text-muted transition-transform group-data-[state=open]:rotate-180" />
              <span className="ml-auto text-muted">{describeBudget(view)}</span>
            </span>
            <span aria-hidden className="flex gap-0.5">
              {view.milestones.map(({ state }, index) => (
                <span key={index} className={clsx("h-1.5 flex-1 rounded-full", SEGMENTS[state])} />
              ))}
            </span>
          </Collapsible.Trigger>
          {!plan.paused && <PauseButton />}
        </div>
        <Collapsible.Content className="space-y-3 px-3 pt-1 pb-3">
          <div tabIndex={0} className="max-h-[30dvh] overflow-y-auto">
            <MilestoneList milestones={view.milestones} />
          </div>
          {/* A paused plan has these by the composer. */}
          {!plan.paused && (
            <div className="flex flex-wrap gap-2 empty:hidden">
              <EditButton plan={plan} />
              <StopButton plan={plan} />
            </div>
          )}
        </Collapsible.Content>
      </section>
    </Collapsible.Root>
  );
}
