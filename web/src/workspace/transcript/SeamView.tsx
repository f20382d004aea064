import { count, formatSpend, shortSha } from "@/lib/format";
import { planIdOf, titleOf } from "@/log/job";
import { jobsOf, titleOfPlan, viewOfPlan, type Plan } from "@/log/plan";
import type { Seam, Summary } from "@/log/seam";
import { finalChecksOf } from "@/log/verdict";
import { describeProgress } from "@/project/planWords";
import { explainEnding, jobStatus, planStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { sumSpend } from "@/log/spend";
import { Evidence } from "../jobs/Evidence";
import { Setback } from "../jobs/Setback";
import { PlaceLink } from "../PlaceLink";
import { PlanSummary } from "../plan/PlanSummary";

const JOBS_LISTED = 4;

export function SeamView({ seam }: { seam: Seam }) {
  return (
    <div className="space-y-4 pt-4 pb-1">
      {seam.summary && <SummaryCard summary={seam.summary} />}
      <div className="flex items-center gap-3 text-xs font-medium text-warn">
        <hr aria-label="New since you last looked" className="flex-1 border-sun" />
        <span aria-hidden>New since you last looked</span>
        <span className="flex-1 border-t border-sun" />
      </div>
    </div>
  );
}

function PlanNews({ plan }: { plan: Plan }) {
  const id = `summary:${plan.planId}`;
  const lastTried = jobsOf(plan).findLast((job) => finalChecksOf(job) !== null);
  return (
    <div className="space-y-3 not-first-of-type:border-t not-first-of-type:pt-3">
      <div className="flex items-start justify-between gap-3">
        <div className="min-w-0">
          <p className="line-clamp-2 font-medium wrap-anywhere">{titleOfPlan(plan)}</p>
          <p className="text-small text-muted">{describeProgress(viewOfPlan(plan))}</p>
        </div>
        <StatusBadge status={{ ...planStatus(plan), active: false }} />
      </div>
      <PlanSummary plan={plan} id={id} evidence={lastTried && <Evidence job={lastTried} id={id} compact />} />
    </div>
  );
}

function SummaryCard({ summary }: { summary: Summary }) {
  const { plans, checkpoint, filesChanged } = summary;
  const endedJobs = summary.endedJobs.filter((job) => !planIdOf(job));
  const unlisted = endedJobs.length - JOBS_LISTED;
  // Flows accumulate, so the last list covers the earlier ones, and several would push the card off the screen.
  const lastTried = endedJobs.findLast((job) => finalChecksOf(job) !== null);
  const spent = formatSpend(sumSpend(endedJobs.flatMap((job) => job.turns.map((turn) => turn.spend))));
  return (
    <section aria-label="While you were away" className="overflow-hidden rounded-2xl border bg-card shadow-lift">
      <div className="awning h-5" />
      <div className="space-y-3 px-4 pt-3 pb-4">
        <h2 className="heading text-xl">While you were away</h2>
        {plans.map((plan) => (
          <PlanNews key={plan.planId} plan={plan} />
        ))}
        {plans.length > 0 && endedJobs.length > 0 && <hr />}
        {unlisted > 0 && <p className="text-small text-muted">{count(unlisted, "earlier job")} ended, and then:</p>}
        <ul className="space-y-3 empty:hidden">
          {endedJobs.slice(-JOBS_LISTED).map((job) => (
            <li key={job.jobId} className="space-y-2 not-first:border-t not-first:pt-3">
              <div className="flex items-start justify-between gap-3">
                <div className="min-w-0">
                  <p className="line-clamp-2 font-medium wrap-anywhere">{titleOf(job)}</p>
                  <p className="text-small text-muted">{explainEnding(job)}</p>
                </div>
                <StatusBadge status={jobStatus(job)} />
              </div>
              <Setback job={job} />
              <Evidence job={job} id={`summary:${job.jobId}`} compact={job !== lastTried} />
            </li>
          ))}
        </ul>
        <p className="flex flex-wrap gap-x-4 gap-y-1 border-t pt-3 text-xs text-muted empty:hidden">
          {filesChanged > 0 && <span>{count(filesChanged, "file")} changed</span>}
          {spent && <span>{plans.length > 0 ? `Outside the plan: ${spent}` : spent}</span>}
          {checkpoint && (
            <PlaceLink to={{ view: "code", commit: checkpoint }}>Checkpoint {shortSha(checkpoint)}</PlaceLink>
          )}
        </p>
      </div>
    </section>
  );
}
