// Which messages the running job can be told, as `turn_to_steer` in commands/src/messages.rs decides it.

import { useMutation } from "@tanstack/react-query";
import { toast } from "sonner";
import type { PolicyMode } from "@/api/generated";
import { api } from "@/api/routes";
import type { Job } from "@/log/job";
import { modeLabel } from "@/project/modes";
import { useWorkspaceStore } from "../store";

/** What to know before steering with the text in the composer, if anything. */
export function describeSteer(running: PolicyMode, picked: PolicyMode, hasAttachments: boolean): string | null {
  if (hasAttachments) return "A message with attachments cannot steer, so it waits for a job of its own.";
  if (running === picked) return null;
  return `“Steer” joins the running work, in ${modeLabel(running)} mode. “Queue” waits, and runs in ${modeLabel(picked)} mode.`;
}

/** Hands a queued message to the running job. If that cannot take it, the message keeps its place. */
export function useSteerQueued(queued: Job) {
  const { sessionId, log } = useWorkspaceStore().getState();
  const { jobId, objective: message, model, mode } = queued;
  return useMutation({
    async mutationFn() {
      const running = log.jobs.current();
      if (running && running.mode !== mode)
        throw new Error(
          `This message is for ${modeLabel(mode)} mode, and the running job is in ${modeLabel(running.mode)} mode. It keeps its place in the queue.`,
        );
      // The server queues a steer that comes too late. So a copy goes first, and whichever is not needed is withdrawn.
      const copy = await api.sendTurn(sessionId, { message, model, mode, steer: true }, `steer-${jobId}-${log.head}`);
      const hasStarted = copy.jobId === jobId;
      if (!hasStarted) await api.cancel(sessionId, { jobId: copy.steered ? jobId : copy.jobId });
      if (!copy.steered) toast("The agent had just finished, so the message keeps its place in the queue.");
      return copy;
    },
  });
}
