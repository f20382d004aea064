import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import type { Job } from "@/log/job";
import { Button } from "@/ui/Button";
import { useSend } from "../actions";
import { useRestore } from "../history";
import { useWorkspace } from "../store";

/** An offer that stands until something else has been asked. */
export function WhileLatest({ job, children }: { job: Job; children: ReactNode }) {
  const isLatest = useWorkspace(({ log, outbox }) => log.jobs.current()?.jobId === job.jobId && outbox.length === 0);
  return isLatest ? children : null;
}

/** Sends `message` in the job's own mode, so that another try is allowed no more than the first was. */
export function NextStep({ job, message, children }: { job: Job; message: string; children: ReactNode }) {
  const send = useSend();
  return (
    <Button icon={RotateCcw} onClick={() => send(message, job.mode === "auto" ? {} : { mode: job.mode })}>
      {children}
    </Button>
  );
}

/** An edit's text is in its commit, so restoring that is the edit over again. */
export function TryAgain({ job }: { job: Job }) {
  const restore = useRestore();
  const { change } = job;
  if (!change)
    return (
      <NextStep job={job} message={job.objective}>
        Try again
      </NextStep>
    );
  return (
    <Button icon={RotateCcw} busy={restore.isPending} onClick={() => restore.mutate(change.commitSha)}>
      Try again
    </Button>
  );
}
