import { useMutation } from "@tanstack/react-query";
import { toast } from "sonner";
import type { JobId, NewTurn } from "@/api/generated";
import { api } from "@/api/routes";
import { restoreDraft } from "@/composer/drafts";
import { NO_ATTACHMENTS, type Attachments } from "@/log/attachments";
import { openModelsDialog, useModels } from "@/models/state";
import { usePickedMode } from "@/project/modes";
import { attach } from "./chat/attached";
import { stillOutgoing, useProjectId, useSessionId, useWorkspaceStore } from "./store";

/** Returns a function that sends a message, or asks for a model and returns `false`. */
export function useSend() {
  const store = useWorkspaceStore();
  const { chosen } = useModels();
  const mode = usePickedMode(useProjectId());
  const { sessionId, log, requestKeys } = store.getState();

  const { mutate } = useMutation({
    meta: { showsOwnError: true },
    // Messages reach the server in the order written.
    scope: { id: sessionId },
    mutationFn: ({ turn, requestKey }: { turn: NewTurn; requestKey: string; attachments: Attachments }) =>
      api.sendTurn(sessionId, turn, requestKey),
    onSuccess({ steered }, { turn }) {
      requestKeys.confirm(turn);
      if (turn.steer && !steered) toast("The agent had just finished, so your message gets a job of its own.");
    },
    onError(error, { turn, requestKey, attachments }) {
      const onlyTheAnswerWasLost = log.jobs.sentWith(requestKey) !== undefined;
      if (onlyTheAnswerWasLost) return requestKeys.confirm(turn);
      restoreDraft(sessionId, turn.message);
      attach(sessionId, attachments);
      store.setState(({ outbox }) => ({
        outbox: outbox.filter((message) => message.requestKey !== requestKey),
        sendError: error,
      }));
    },
  });

  return function send(text: string, terms: Omit<NewTurn, "message"> = {}, attachments = NO_ATTACHMENTS): boolean {
    const images = attachments.images.map(({ imageId, name }) => ({ imageId, name }));
    const turn = { message: text, model: chosen, mode, images, references: [...attachments.references], ...terms };
    if (!turn.model) {
      openModelsDialog();
      return false;
    }
    const requestKey = requestKeys.keyFor(turn);
    store.setState((state) => {
      const others = state.outbox.filter((message) => message.requestKey !== requestKey);
      return {
        outbox: stillOutgoing({ ...state, outbox: [...others, { requestKey, text, attachments }] }),
        sendError: null,
      };
    });
    mutate({ turn, requestKey, attachments });
    return true;
  };
}

export function useCancel() {
  const sessionId = useSessionId();
  return useMutation({ mutationFn: (jobId: JobId) => api.cancel(sessionId, { jobId }) });
}

/** Resumes the sandbox, and continues a paused job. */
export function useOpenSession() {
  const sessionId = useSessionId();
  return useMutation({ mutationKey: ["open", sessionId], mutationFn: () => api.open(sessionId) });
}
