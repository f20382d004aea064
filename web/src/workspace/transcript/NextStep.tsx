import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import type { Attachments } from "@/log/attachments";
import { commitsOf, endedInConflict, type Job } from "@/log/job";
import { needsCheck } from "@/log/verdict";
import { Button } from "@/ui/Button";
import { useSend } from "../actions";
import { useRestore } from "../history";
import { CheckAgainButton } from "../jobs/CheckAgain";
import { usePublish } from "../publish/usePublish";
import { useWorkspace } from "../store";
import { PullAgain, ResolveButton } from "./PullAgain";
import { onlyFor } from "../roles";

/** An offer that stands until something else has been asked. An open plan makes its own offers for its jobs. */
export function WhileLatest({ job, children }: { job: Job; children: ReactNode }) {
  const isLatest = useWorkspace(({ log, outbox }) => {
    const current = log.jobs.current();
    return current?.jobId === job.jobId && outbox.length === 0 && !log.plans.openFor(current);
  });
  return isLatest ? children : null;
}

interface Props {
  job: Job;
  message: string;
  attachments?: Attachments;
  children: ReactNode;
}

/** Sends `message` in the job's own mode, so that another try is allowed no more than the first was. */
export const NextStep = onlyFor("editor", function NextStep({ job, message, attachments, children }: Props) {
  const send = useSend();
  return (
    <Button icon={RotateCcw} onClick={() => send(message, job.mode === "auto" ? {} : { mode: job.mode }, attachments)}>
      {children}
    </Button>
  );
});

/** An edit's text is in its commit, so restoring that is the edit over again. */
export const TryAgain = onlyFor("editor", function TryAgain({ job }: { job: Job }) {
  const [restore, publish] = [useRestore(), usePublish()];
  const isCheckOffered = useWorkspace(({ log }) => needsCheck(log));
  const { change } = job;
  if (endedInConflict(job) || (job.resolves && commitsOf(job).length === 0)) return <ResolveButton job={job} />;
  // Its objective is Siesta's wording, which would not do the same as a message.
  if (job.isReview || job.part) return null;
  if (!change)
    return (
      <NextStep job={job} message={job.objective} attachments={job.attachments}>
        Try again
      </NextStep>
    );
  // The offer by the composer is the same button, and one is enough.
  if (change.kind === "check") return isCheckOffered ? null : <CheckAgainButton />;
  if (change.kind === "pull") return <PullAgain job={job} />;
  const again = { restore, edit: restore, import: restore, publish, other: null }[change.kind];
  if (!again) return null;
  return (
    <Button icon={RotateCcw} busy={again.isPending || again.isSuccess} onClick={() => again.mutate(change.commitSha)}>
      Try again
    </Button>
  );
});
