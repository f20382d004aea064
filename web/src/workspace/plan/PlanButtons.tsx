import { Pause, Pencil, Play, RotateCcw, X } from "lucide-react";
import { formatExactUsd } from "@/lib/format";
import { jobsOf, raiseOnResume, type Plan } from "@/log/plan";
import { Button } from "@/ui/Button";
import { onlyFor } from "../roles";
import { useWorkspaceStore } from "../store";
import { useMayDirect, usePausePlan, useResumePlan } from "./actions";

const SETBACKS = new Set(["failed", "unchanged", "blocked"]);

export function ResumeButton({ plan }: { plan: Plan }) {
  const resume = useResumePlan(plan);
  if (!useMayDirect(plan) || !plan.paused) return null;
  const raise = raiseOnResume(plan);
  const isRetry = SETBACKS.has(plan.paused.reason);

  let label = jobsOf(plan).length === 0 ? "Start" : "Resume";
  if (isRetry) label = "Try again";
  if (raise !== null) label = `Continue with ${formatExactUsd(raise)} more`;
  return (
    <Button look="primary" icon={isRetry ? RotateCcw : Play} busy={resume.isPending} onClick={() => resume.mutate()}>
      {label}
    </Button>
  );
}

export const PauseButton = onlyFor("editor", function PauseButton() {
  const pause = usePausePlan();
  return (
    <Button
      look="quiet"
      icon={Pause}
      title="Finish what is being built, and begin nothing more"
      busy={pause.isPending}
      onClick={() => pause.mutate()}
    >
      Pause
    </Button>
  );
});

export function EditButton({ plan }: { plan: Plan }) {
  const store = useWorkspaceStore();
  if (!useMayDirect(plan)) return null;
  return (
    <Button icon={Pencil} onClick={() => store.setState({ planDialog: { kind: "edit", planId: plan.planId } })}>
      Edit plan
    </Button>
  );
}

export const StopButton = onlyFor("editor", function StopButton({ plan: { planId } }: { plan: Plan }) {
  const store = useWorkspaceStore();
  return (
    <Button icon={X} onClick={() => store.setState({ planDialog: { kind: "stop", planId } })}>
      Stop plan
    </Button>
  );
});
