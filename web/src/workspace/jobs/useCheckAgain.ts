import { useMutation } from "@tanstack/react-query";
import { api } from "@/api/routes";
import { isCheck } from "@/log/job";
import { useWorkspace, useWorkspaceStore } from "../store";

export function useCheckAgain() {
  const { sessionId, log } = useWorkspaceStore().getState();
  const { mutate, isPending, data } = useMutation({
    // The key stays the same until the log has a new job, so a second click, here or in another tab, is the same request.
    mutationFn: () => api.check(sessionId, `check-after-${log.jobs.all().at(-1)?.jobId ?? "nothing"}`),
  });
  // The answer can come before the log has the job.
  const awaitsLog = useWorkspace((state) => data !== undefined && !state.log.jobs.get(data.jobId));
  const isUnfinished = useWorkspace((state) => state.log.jobs.unfinished().some(isCheck));
  return { checkAgain: () => mutate(), underway: isPending || awaitsLog || isUnfinished };
}
