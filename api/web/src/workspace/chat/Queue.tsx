import { Clock, X } from "lucide-react";
import type { ReactNode } from "react";
import { useShallow } from "zustand/shallow";
import { IconButton } from "@/ui/Button";
import { useCancel } from "../actions";
import { hasOpenJob, useWorkspace } from "../store";

export function Queue() {
  const queued = useWorkspace(useShallow(({ log }) => log.jobs.queued()));
  const outgoing = useWorkspace(useShallow((state) => (hasOpenJob(state) ? state.outbox : [])));
  const cancel = useCancel();
  if (queued.length + outgoing.length === 0) return null;

  return (
    <ul aria-label="Queued messages" className="max-h-32 divide-y overflow-y-auto rounded-xl border bg-well">
      {queued.map(({ jobId, objective, cancelRequested }) => (
        <QueuedMessage key={jobId} state="Queued" text={objective}>
          <IconButton
            label="Cancel this message"
            icon={X}
            busy={cancelRequested}
            onClick={() => cancel.mutate(jobId)}
          />
        </QueuedMessage>
      ))}
      {outgoing.map(({ requestKey, text }) => (
        <QueuedMessage key={requestKey} state="Sending" text={text} />
      ))}
    </ul>
  );
}

function QueuedMessage({ state, text, children }: { state: string; text: string; children?: ReactNode }) {
  return (
    <li className="flex h-10 items-center gap-2 pr-1 pl-3 text-small">
      <Clock className="size-3.5 text-muted" />
      <span className="text-muted">{state}</span>
      <span title={text} className="min-w-0 flex-1 truncate">
        {text}
      </span>
      {children}
    </li>
  );
}
