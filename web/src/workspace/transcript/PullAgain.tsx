import { useMutation } from "@tanstack/react-query";
import { GitMerge, RotateCcw } from "lucide-react";
import type { PullRequest } from "@/api/generated";
import { api } from "@/api/routes";
import type { Job } from "@/log/job";
import { openModelsDialog, useModels } from "@/models/state";
import { Button } from "@/ui/Button";
import { useSessionId } from "../store";
import { onlyFor } from "../roles";

/** The key names the job that it follows, so a second click, here or in another tab, is the same request. */
function usePullAfter(job: Job) {
  const sessionId = useSessionId();
  return useMutation({ mutationFn: (request: PullRequest) => api.pull(sessionId, request, `pull-after-${job.jobId}`) });
}

export const PullAgain = onlyFor("editor", function PullAgain({ job }: { job: Job }) {
  const pull = usePullAfter(job);
  return (
    <Button icon={RotateCcw} busy={pull.isPending} onClick={() => pull.mutate({})}>
      Try again
    </Button>
  );
});

export const ResolveButton = onlyFor("editor", function ResolveButton({ job }: { job: Job }) {
  const pull = usePullAfter(job);
  const { chosen } = useModels();
  const resolve = () => (chosen ? pull.mutate({ resolve: true, model: chosen, jobId: job.jobId }) : openModelsDialog());
  return (
    <Button look="primary" icon={GitMerge} busy={pull.isPending} onClick={resolve}>
      Let the agent resolve it
    </Button>
  );
});
