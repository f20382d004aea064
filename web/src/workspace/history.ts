// Going back: restoring files, and branching.

import { useIsMutating, useMutation } from "@tanstack/react-query";
import { toast } from "sonner";
import { useLocation } from "wouter";
import type { CommitSha, Seq, TurnAccepted } from "@/api/generated";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";
import { setDraft } from "@/composer/drafts";
import type { Attachments } from "@/log/attachments";
import { attach } from "./chat/attached";
import { sessionHref } from "./place";
import { useProject } from "./session";
import { untilLogged, useSessionId, useWorkspaceStore, type WorkspaceStore } from "./store";

const GOING_BACK = ["going back"];

/** For a menu, whose own state goes when it closes. */
export const useIsGoingBack = () => useIsMutating({ mutationKey: GOING_BACK }) > 0;

async function restore(store: WorkspaceStore, commitSha: CommitSha) {
  const response = await api.restore(store.getState().sessionId, { commitSha });
  await untilLogged(store, ((await response.json()) as TurnAccepted).seq);
}

/** Asks for no confirmation, because a restore is a new commit and can itself be undone. */
export function useRestore() {
  const store = useWorkspaceStore();
  return useMutation({ mutationKey: GOING_BACK, mutationFn: (commitSha: CommitSha) => restore(store, commitSha) });
}

/** Restores the commit before the one given. Only history knows it, as the log does not name the template's. */
export function useRestoreParent() {
  const store = useWorkspaceStore();
  const sessionId = useSessionId();
  return useMutation({
    mutationKey: GOING_BACK,
    async mutationFn(child: CommitSha) {
      const { commits } = await api.commits(sessionId);
      const parent = commits.find((_, index) => commits[index - 1]?.commitSha === child);
      if (!parent) throw new Error("This session’s history has no commit before that one.");
      return restore(store, parent.commitSha);
    },
  });
}

/** Opens the new session, with `draft` and `attachments` in its composer. */
export function useBranch() {
  const [, navigate] = useLocation();
  const project = useProject();
  const sessionId = useSessionId();
  return useMutation({
    mutationKey: GOING_BACK,
    mutationFn: ({ seq }: { seq: Seq; draft?: string; attachments?: Attachments }) => api.branch(sessionId, { seq }),
    async onSuccess(branched, { draft, attachments }) {
      if (draft) setDraft(branched.sessionId, draft);
      if (attachments) attach(branched.sessionId, attachments);
      await refreshProjects();
      if (project) navigate(sessionHref(project, branched.sessionId));
      toast("You are in a new branch. The session that you left is unchanged.");
    },
  });
}
