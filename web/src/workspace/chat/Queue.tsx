import { Clock, Pencil, X } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useShallow } from "zustand/shallow";
import { count } from "@/lib/format";
import { countAttachments } from "@/log/attachments";
import { canSteer, isOwnWords, titleOf, type Job } from "@/log/job";
import { Button, IconButton } from "@/ui/Button";
import { useCancel } from "../actions";
import { hasOpenJob, useWorkspace } from "../store";
import { RewordDialog } from "./RewordDialog";
import { useSteerQueued } from "./steering";
import { Only, useIsMine } from "../roles";

export function Queue() {
  const queued = useWorkspace(useShallow(({ log }) => log.jobs.queued()));
  const outgoing = useWorkspace(useShallow((state) => (hasOpenJob(state) ? state.outbox : [])));
  // Kept here, so that words being typed outlast their message leaving the queue.
  const [rewording, setRewording] = useState<Job | null>(null);

  return (
    <>
      {queued.length + outgoing.length > 0 && (
        <ul aria-label="Queued messages" className="max-h-32 divide-y overflow-y-auto rounded-xl border bg-well">
          {queued.map((job) => (
            <QueuedJob key={job.jobId} job={job} onReword={() => setRewording(job)} />
          ))}
          {outgoing.map(({ requestKey, text }) => (
            <Row key={requestKey} state="Sending" text={text} />
          ))}
        </ul>
      )}
      {rewording && <RewordDialog job={rewording} onClose={() => setRewording(null)} />}
    </>
  );
}

function QueuedJob({ job, onReword }: { job: Job; onReword: () => void }) {
  const steerable = useWorkspace(({ log }) => canSteer(log.jobs.current()));
  const isMine = useIsMine(job.author);
  const isOpenJobMine = useIsMine(useWorkspace(({ log }) => log.jobs.current()?.author));
  const cancel = useCancel();
  const steer = useSteerQueued(job);
  const attached = countAttachments(job.attachments);
  const leaving = job.cancelRequested || cancel.isPending || cancel.isSuccess || steer.isPending || steer.data?.steered;
  const isMyMessage = isMine && isOwnWords(job);

  return (
    <Row state="Queued" text={titleOf(job)}>
      {attached > 0 && <span className="self-center px-1 text-xs text-muted">{count(attached, "attachment")}</span>}
      {isMyMessage && isOpenJobMine && steerable && attached === 0 && (
        <Button look="quiet" title="Tell the running job now" disabled={leaving} onClick={() => steer.mutate()}>
          Steer now
        </Button>
      )}
      {isMyMessage && <IconButton label="Edit this message" icon={Pencil} disabled={leaving} onClick={onReword} />}
      <Only atLeast="editor">
        <IconButton label="Withdraw" icon={X} busy={leaving} onClick={() => cancel.mutate(job.jobId)} />
      </Only>
    </Row>
  );
}

function Row({ state, text, children }: { state: string; text: string; children?: ReactNode }) {
  return (
    <li className="relative flex h-10 items-center gap-2 pr-1 pl-3 text-small">
      <Clock className="size-3.5 text-muted" />
      <span className="text-muted max-sm:sr-only">{state}</span>
      <span title={text} className="min-w-0 flex-1 truncate">
        {text}
      </span>
      <span className="flex">{children}</span>
    </li>
  );
}
