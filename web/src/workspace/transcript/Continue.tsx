import { useMutation } from "@tanstack/react-query";
import { Play } from "lucide-react";
import { api } from "@/api/routes";
import { formatExactUsd } from "@/lib/format";
import type { Job } from "@/log/job";
import { isRunning, raiseOnResume, stillNeeds } from "@/log/plan";
import { useModels } from "@/models/state";
import { Button } from "@/ui/Button";
import { useMayDirect } from "../plan/actions";
import { useIsAtLeast } from "../roles";
import { useSessionId, useWorkspace } from "../store";

function usePlanToResume(job: Job) {
  const plan = useWorkspace(({ log }) => log.plans.open());
  return plan && stillNeeds(plan, job) ? plan : undefined;
}

/** Whether the reader may carry this job's failed turn on. A plan's is for its author, because that resumes the plan. */
export function useCanContinue(job: Job): boolean {
  const plan = usePlanToResume(job);
  const [isEditor, mayDirect] = [useIsAtLeast("editor"), useMayDirect(plan)];
  const isLeft = useWorkspace(({ log, outbox }) => outbox.length === 0 && log.jobs.toCarryOn()?.jobId === job.jobId);
  // A running plan is about to pause, or to carry the turn on by itself.
  return isLeft && (plan ? mayDirect && !isRunning(plan) : isEditor);
}

export function ContinueButton({ job, look }: { job: Job; look: "primary" | "plain" }) {
  const sessionId = useSessionId();
  const { chosen } = useModels();
  const plan = usePlanToResume(job);
  const raise = plan ? raiseOnResume(plan) : null;
  const carryOn = useMutation({ mutationFn: () => api.carryOn(sessionId, { model: chosen }) });
  return (
    <Button look={look} icon={Play} busy={carryOn.isPending || carryOn.isSuccess} onClick={() => carryOn.mutate()}>
      {raise === null ? "Continue" : `Continue with ${formatExactUsd(raise)} more`}
    </Button>
  );
}
