import { checkTitle } from "@/lib/format";
import { viewOf, type Job } from "@/log/job";
import { explainEnding, jobStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { JobFigures } from "../jobs/JobFigures";
import { NextStep } from "./NextStep";

export function Ending({ job }: { job: Job }) {
  const { outcome, failure, checks, cancelRequested } = viewOf(job);
  const failedCheck = checks.find((check) => check.outcome === "failed");
  return (
    <article aria-label="Job ending" className="space-y-1.5 pt-2 pb-3">
      <div className="flex flex-wrap items-center gap-x-2 gap-y-1 text-small">
        <StatusBadge status={jobStatus(job)} />
        <p className="mr-auto">{explainEnding(job)}</p>
        <JobFigures job={job} />
      </div>
      {outcome === "exhausted" && (
        <NextStep
          job={job}
          message={`The ${checkTitle(failedCheck?.name)} still fails. Find the cause, and try a different fix.`}
        >
          Try a different fix
        </NextStep>
      )}
      {outcome === "abandoned" && !failure && !cancelRequested && (
        <NextStep job={job} message={job.objective}>
          Try again
        </NextStep>
      )}
    </article>
  );
}
