// Going back: restoring files, and branching.

import { useMutation } from "@tanstack/react-query";
import { toast } from "sonner";
import { useLocation } from "wouter";
import type { CommitSha, Seq } from "@/api/generated";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";
import { setDraft } from "@/composer/drafts";
import type { Attachments } from "@/log/attachments";
import { attach } from "./chat/attached";
import { sessionHref } from "./place";
import { useProject } from "./session";
import { useSessionId } from "./store";

/** Asks for no confirmation, because a restore is a new commit and can itself be undone. */
export function useRestore() {
  const sessionId = useSessionId();
  return useMutation({ mutationFn: (commitSha: CommitSha) => api.restore(sessionId, { commitSha }) });
}

/** Restores the commit before the one given. Only history knows it, as the log does not name the template's. */
export function useRestoreParent() {
  const sessionId = useSessionId();
  return useMutation({
    async mutationFn(child: CommitSha) {
      const { commits } = await api.commits(sessionId);
      const parent = commits.find((_, index) => commits[index - 1]?.commitSha === child);
      if (!parent) throw new Error("This session’s history has no commit before that one.");
      return api.restore(sessionId, { commitSha: parent.commitSha });
    },
  });
}

/** Opens the new session, with `draft` and `attachments` in its composer. */
export function useBranch() {
  const [, navigate] = useLocation();
  const project = useProject();
  const sessionId = useSessionId();
  return useMutation({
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
