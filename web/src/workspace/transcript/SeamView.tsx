import { count, formatSpend, shortSha } from "@/lib/format";
import type { Seam, Summary } from "@/log/seam";
import { explainEnding, jobStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { sumSpend } from "@/log/spend";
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
  const spent = formatSpend(sumSpend(endedJobs.flatMap((job) => job.turns.map((turn) => turn.spend))));
  return (
    <section aria-label="While you were away" className="overflow-hidden rounded-2xl border bg-card shadow-lift">
      <div className="awning h-5" />
      <div className="space-y-3 px-4 pt-3 pb-4">
        <h2 className="heading text-xl">While you were away</h2>
        {unlisted > 0 && <p className="text-small text-muted">{count(unlisted, "earlier job")} ended, and then:</p>}
        <ul className="space-y-2.5 empty:hidden">
          {endedJobs.slice(-JOBS_LISTED).map((job) => (
            <li key={job.jobId} className="flex items-start justify-between gap-3">
              <div className="min-w-0">
                <p className="line-clamp-2 font-medium wrap-anywhere">{job.objective}</p>
                <p className="text-small text-muted">{explainEnding(job)}</p>
              </div>
              <StatusBadge status={jobStatus(job)} />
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
