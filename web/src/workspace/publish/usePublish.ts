import { useMutation } from "@tanstack/react-query";
import type { CommitSha } from "@/api/generated";
import { api } from "@/api/routes";
import { useSessionId } from "../store";

export function usePublish({ showsOwnError = false } = {}) {
  const sessionId = useSessionId();
  return useMutation({
    mutationFn: (commitSha: CommitSha) => api.publish(sessionId, { commitSha }),
    meta: { showsOwnError },
  });
}
