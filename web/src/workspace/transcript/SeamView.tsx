import { count, formatSpend, shortSha } from "@/lib/format";
import type { Seam, Summary } from "@/log/seam";
import { finalChecksOf } from "@/log/verdict";
import { explainEnding, jobStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { sumSpend } from "@/log/spend";
import { Evidence } from "../jobs/Evidence";
import { PlaceLink } from "../PlaceLink";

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

function SummaryCard({ summary: { endedJobs, checkpoint, filesChanged } }: { summary: Summary }) {
  const unlisted = endedJobs.length - JOBS_LISTED;
  // Flows accumulate, so the last list covers the earlier ones, and several would push the card off the screen.
  const lastTried = endedJobs.findLast((job) => finalChecksOf(job) !== null);
  const spent = formatSpend(sumSpend(endedJobs.flatMap((job) => job.turns.map((turn) => turn.spend))));
  return (
    <section aria-label="While you were away" className="overflow-hidden rounded-2xl border bg-card shadow-lift">
      <div className="awning h-5" />
      <div className="space-y-3 px-4 pt-3 pb-4">
        <h2 className="heading text-xl">While you were away</h2>
        {unlisted > 0 && <p className="text-small text-muted">{count(unlisted, "earlier job")} ended, and then:</p>}
        <ul className="space-y-3 empty:hidden">
          {endedJobs.slice(-JOBS_LISTED).map((job) => (
            <li key={job.jobId} className="space-y-2 not-first:border-t not-first:pt-3">
              <div className="flex items-start justify-between gap-3">
                <div className="min-w-0">
                  <p className="line-clamp-2 font-medium wrap-anywhere">{job.objective}</p>
                  <p className="text-small text-muted">{explainEnding(job)}</p>
                </div>
                <StatusBadge status={jobStatus(job)} />
              </div>
              <Evidence job={job} id={`summary:${job.jobId}`} compact={job !== lastTried} />
            </li>
          ))}
        </ul>
        <p className="flex flex-wrap gap-x-4 gap-y-1 border-t pt-3 text-xs text-muted empty:hidden">
          {filesChanged > 0 && <span>{count(filesChanged, "file")} changed</span>}
          {spent && <span>{spent}</span>}
          {checkpoint && (
            <PlaceLink to={{ view: "code", commit: checkpoint }}>Checkpoint {shortSha(checkpoint)}</PlaceLink>
          )}
        </p>
      </div>
    </section>
  );
}
