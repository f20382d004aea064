import { clsx } from "clsx";
import { History } from "lucide-react";
import { useState, type ReactNode } from "react";
import { formatDuration } from "@/lib/format";
import { useNow } from "@/lib/useNow";
import { isScripted, titleOf, type Job } from "@/log/job";
import { titleOfPlan, viewOfPlan, type Plan } from "@/log/plan";
import { currentMilestone } from "@/project/planWords";
import { sessionStatus, speaksForJob } from "@/project/status";
import { StatusBadge, StatusIcon } from "@/project/StatusBadge";
import { TONE_WASH } from "@/ui/Badge";
import { PlanProgress } from "../plan/PlanProgress";
import { useCurrentJob, useLatestPlan } from "../store";
import { JobHistory } from "./JobHistory";
import { ScriptedBadge } from "./ScriptedBadge";
import { Waiting } from "./Waiting";

function subjectOf(job: Job, plan: Plan | undefined): string {
  if (!plan || !(speaksForJob(plan, job) || job.part?.planId === plan.planId)) return job.planTitle ?? titleOf(job);
  if (plan.outcome || plan.paused?.reason === "proposed") return titleOfPlan(plan);
  return currentMilestone(viewOfPlan(plan))?.title ?? "A second look at the whole app";
}

export function JobStrip() {
  const [job, plan] = [useCurrentJob(), useLatestPlan()];
  if (!job) return null;
  const status = sessionStatus(job, plan);
  return (
    <section aria-label="Current job" className="px-3 pb-1">
      <div className="rounded-2xl border bg-card shadow-rest hover:border-edge">
        <OpensHistory className="items-center gap-3 rounded-2xl p-2 pr-3">
          <span
            className={clsx(
              "grid size-9 shrink-0 place-items-center rounded-[0.625rem] *:size-5",
              TONE_WASH[status.tone],
            )}
          >
            <StatusIcon status={status} />
          </span>
          <span className="min-w-0 flex-1">
            <span className="flex items-baseline gap-2">
              <output aria-label="Job status" className="font-semibold">
                {status.label}
              </output>
              {status.active && job.startedAt && !job.outcome && <Elapsed since={job.startedAt} />}
            </span>
            <span className="block truncate text-xs text-muted">{subjectOf(job, plan)}</span>
          </span>
          {isScripted(job.model) && <ScriptedBadge />}
          <History className="text-muted" />
        </OpensHistory>
        {plan && !plan.outcome && <PlanProgress plan={plan} />}
      </div>
      <Waiting job={job} />
    </section>
  );
}

export function JobStripMirror() {
  const [job, plan] = [useCurrentJob(), useLatestPlan()];
  if (!job) return null;
  return (
    <OpensHistory className="rounded-full">
      <output aria-label="Job status" className="flex">
        <StatusBadge status={sessionStatus(job, plan)} />
      </output>
    </OpensHistory>
  );
}

/** The button lies over the status. Around it, it would hide the status from screen readers. */
function OpensHistory({ className, children }: { className: string; children: ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <div className={clsx("relative flex", className)}>
      {children}
      <button
        type="button"
        aria-label="Job history"
        aria-haspopup="dialog"
        onClick={() => setOpen(true)}
        className="absolute inset-0 rounded-[inherit]"
      />
      {open && <JobHistory onClose={() => setOpen(false)} />}
    </div>
  );
}

function Elapsed({ since }: { since: string }) {
  const now = useNow();
  return <span className="text-xs text-muted tabular-nums">{formatDuration(now - Date.parse(since))}</span>;
}
