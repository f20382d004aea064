import { useMutation } from "@tanstack/react-query";
import { api } from "@/api/routes";
import { restoreDraft } from "@/composer/drafts";
import type { Plan } from "@/log/plan";
import { pickMode, usePickedMode } from "@/project/modes";
import { useIsAtLeast, useIsMine } from "../roles";
import { useProjectId, useSessionId, useWorkspaceStore } from "../store";

/** Its jobs are paid for by its author, so nobody else may edit, steer or resume it. */
export function useMayDirect(plan: Plan | undefined): boolean {
  const [isMine, isEditor] = [useIsMine(plan?.origin.author), useIsAtLeast("editor")];
  return plan !== undefined && isMine && isEditor;
}

export function usePausePlan() {
  const sessionId = useSessionId();
  return useMutation({ mutationFn: () => api.pausePlan(sessionId) });
}

export function useResumePlan(plan: Plan) {
  const [projectId, sessionId] = [useProjectId(), useSessionId()];
  const picked = usePickedMode(projectId);
  return useMutation({
    mutationFn: () => api.resumePlan(sessionId),
    onMutate: () => ({ isStart: plan.paused?.reason === "proposed" }),
    onSuccess(_response, _variables, { isStart }) {
      if (isStart && picked === "plan") pickMode(projectId, undefined);
    },
  });
}

/** Words that are refused return to the composer. */
export function useSteerPlan() {
  const store = useWorkspaceStore();
  const sessionId = useSessionId();
  return useMutation({
    meta: { showsOwnError: true },
    scope: { id: sessionId },
    mutationFn: (message: string) => api.steerPlan(sessionId, { message }),
    onMutate: () => store.setState({ sendError: null }),
    onError(error, message) {
      restoreDraft(sessionId, message);
      store.setState({ sendError: error });
    },
  });
}
