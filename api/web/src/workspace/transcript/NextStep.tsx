import { RotateCcw } from "lucide-react";
import type { ReactNode } from "react";
import type { Job } from "@/log/job";
import { Button } from "@/ui/Button";
import { useSend } from "../actions";
import { useWorkspace } from "../store";

/** Offers to send `message`, until something else has been asked. */
export function NextStep({ job, message, children }: { job: Job; message: string; children: ReactNode }) {
  const send = useSend();
  const isLatest = useWorkspace(({ log, outbox }) => log.jobs.current()?.jobId === job.jobId && outbox.length === 0);
  if (!isLatest) return null;
  return (
    <Button icon={RotateCcw} onClick={() => send(message)}>
      {children}
    </Button>
  );
}
