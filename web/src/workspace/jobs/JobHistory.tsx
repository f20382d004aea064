import { ArrowUpRight } from "lucide-react";
import { memo } from "react";
import { Link } from "wouter";
import { useShallow } from "zustand/shallow";
import type { CommitSha } from "@/api/generated";
import { useMe } from "@/api/queries";
import { formatAgo, shortSha } from "@/lib/format";
import { headlineOf, isScripted, type Job } from "@/log/job";
import { explainEnding, jobStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { Dialog } from "@/ui/Dialog";
import { diffsOf } from "../diffs/turnDiffs";
import { placeHref } from "../place";
import { useWorkspace } from "../store";
import { Attempts } from "./Attempts";
import { JobFigures } from "./JobFigures";
import { JobMenu } from "./JobMenu";
import { ScriptedBadge } from "./ScriptedBadge";
import { Setback } from "./Setback";

export function JobHistory({ onClose }: { onClose: () => void }) {
  const jobs = useWorkspace(useShallow(({ log }) => log.jobs.all()));
  const firstCheckpoints = useWorkspace(useShallow(({ log }) => log.jobs.firstCheckpoints()));
  return (
    <Dialog shape="sheet" title="Job history" description="Every job of this session, newest first." onClose={onClose}>
      <div className="space-y-3">
        {jobs.toReversed().map((job) => (
          <JobCard
            key={job.jobId}
            job={job}
            checkpoint={job.checkpoint && firstCheckpoints.get(job.checkpoint) === job.jobId ? job.checkpoint : null}
            onLeave={onClose}
          />
        ))}
      </div>
    </Dialog>
  );
}

interface CardProps {
  job: Job;
  /** The job's own, unless an earlier job lists the same one. */
  checkpoint: CommitSha | null;
  onLeave: () => void;
}

const JobCard = memo(function JobCard({ job, checkpoint, onLeave }: CardProps) {
  const workflowsUrl = useMe()?.temporalWorkflowsUrl;
  return (
    <article className="space-y-2.5 rounded-2xl border bg-card p-4 [contain-intrinsic-size:auto_14rem] [content-visibility:auto]">
      <div className="flex items-center gap-2 text-xs text-muted">
        <StatusBadge status={jobStatus(job)} />
        {isScripted(job.model) ? <ScriptedBadge /> : <span className="truncate">{job.model}</span>}
        <time dateTime={job.askedAt} className="ml-auto shrink-0">
          {formatAgo(job.askedAt)}
        </time>
        <div className="-my-1 -mr-1.5">
          <JobMenu job={job} onChosen={onLeave} />
        </div>
      </div>
      <div>
        <h3 className="line-clamp-3 text-prose font-medium wrap-anywhere">{headlineOf(job)}</h3>
        {job.outcome && <p className="text-small wrap-anywhere text-muted">{explainEnding(job)}</p>}
      </div>
      <Setback job={job} />
      <Attempts job={job} />
      <JobFigures job={job} />
      <p className="flex flex-wrap gap-x-4 gap-y-2 border-t pt-3 text-small empty:hidden">
        {diffsOf(job).map(({ label, commit }) => (
          <Link key={commit} href={placeHref({ view: "diffs", commit })} onClick={onLeave} className="link">
            {label}
          </Link>
        ))}
        {checkpoint && (
          <Link href={placeHref({ view: "code", commit: checkpoint })} onClick={onLeave} className="link">
            Checkpoint {shortSha(checkpoint)}
          </Link>
        )}
        {workflowsUrl && job.startedAt && (
          <a
            href={`${workflowsUrl}/job-${job.jobId}`}
            target="_blank"
            rel="noreferrer"
            className="link flex items-center gap-0.5"
          >
            Workflow in Temporal
            <ArrowUpRight className="size-3.5" />
          </a>
        )}
      </p>
    </article>
  );
});
