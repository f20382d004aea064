import { Send, Undo2 } from "lucide-react";
import {
  endedInConflict,
  firstCommitToUndo,
  isPublish,
  isPull,
  ownCommitsOf,
  viewOf,
  wasStopped,
  type Job,
} from "@/log/job";
import { endedUnchecked } from "@/log/verdict";
import { failedCheckTitle } from "@/project/checks";
import { describeFailure } from "@/project/failureWords";
import { explainEnding, jobStatus } from "@/project/status";
import { StatusBadge } from "@/project/StatusBadge";
import { Button } from "@/ui/Button";
import { useSend } from "../actions";
import { useRestoreParent } from "../history";
import { Evidence } from "../jobs/Evidence";
import { JobFigures } from "../jobs/JobFigures";
import { JobMenu } from "../jobs/JobMenu";
import { RestoreButton } from "../RestoreButton";
import { SecondLookOffer } from "../review/SecondLook";
import { onlyFor } from "../roles";
import { useWorkspace } from "../store";
import { NextStep, TryAgain, WhileLatest } from "./NextStep";

export function Ending({ job }: { job: Job }) {
  // The failure's own card stands just above.
  const repeatsFailure = describeFailure(job) !== null && !wasStopped(job) && !isPublish(job) && !endedInConflict(job);
  return (
    <article aria-label="Job ending" className="space-y-1.5 pt-1 pb-2">
      <div className="flex items-start gap-1">
        <div className="flex min-w-0 flex-1 flex-wrap items-center gap-x-2 gap-y-1 py-1 text-small">
          <StatusBadge status={jobStatus(job)} />
          <p className="mr-auto">{repeatsFailure ? "The work was not finished." : explainEnding(job)}</p>
          <JobFigures job={job} />
        </div>
        <JobMenu job={job} />
      </div>
      <Evidence job={job} id={`ending:${job.jobId}`} />
      <WhileLatest job={job}>
        <Offers job={job} />
      </WhileLatest>
    </article>
  );
}

function Offers({ job }: { job: Job }) {
  const { outcome, failure, checks, cancelRequested } = viewOf(job);
  const checkpoint = useWorkspace(({ log }) => log.latestCheckpoint);
  const undo = useRestoreParent();
  const firstCommit = firstCommitToUndo(job);
  // A pull can bring many commits, so the parent of its last is not where the session was.
  const beforePull = isPull(job) && ownCommitsOf(job).length > 0 && job.merge?.baseSha;
  const exhausted = outcome === "exhausted";
  const failedCheck = failedCheckTitle(checks);
  const advice = outcome === "unverified" && job.review?.report.trim();
  // Not straight after a look that changed nothing, nor beside a plan to accept or a failure to deal with.
  const invitesSecondLook = outcome === "verified" || (outcome === "unverified" && !job.isReview && job.plan === null);

  return (
    <div className="flex flex-wrap gap-2 empty:hidden">
      {exhausted && (
        <NextStep job={job} message={`The ${failedCheck} still fails. Find the cause, and try a different fix.`}>
          {job.change ? "Ask for a fix" : "Try a different fix"}
        </NextStep>
      )}
      {outcome === "abandoned" && !failure && !cancelRequested && !endedUnchecked(job) && <TryAgain job={job} />}
      {exhausted && checkpoint && <RestoreButton commit={checkpoint}>Back to the last checkpoint</RestoreButton>}
      {beforePull && <RestoreButton commit={beforePull}>Undo</RestoreButton>}
      {firstCommit && (job.change || (exhausted && !checkpoint)) && (
        <Button icon={Undo2} busy={undo.isPending || undo.isSuccess} onClick={() => undo.mutate(firstCommit)}>
          Undo
        </Button>
      )}
      {advice && <SendAdvice report={advice} />}
      {invitesSecondLook && <SecondLookOffer />}
    </div>
  );
}

const SendAdvice = onlyFor("editor", function SendAdvice({ report }: { report: string }) {
  const send = useSend();
  return (
    <Button icon={Send} onClick={() => send(`Act on this report from a second look at the app:\n\n${report}`)}>
      Send the report as a message
    </Button>
  );
});
