import { useMutation } from "@tanstack/react-query";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { useSessionId, useWorkspace, useWorkspaceStore } from "../store";
import { PlanEditor } from "./PlanEditor";

/** A dialog goes when its plan ends, so that it can never act on a later one. */
export function PlanDialogs() {
  const store = useWorkspaceStore();
  const dialog = useWorkspace((state) => state.planDialog);
  const plan = useWorkspace(({ log, planDialog }) => log.plans.get(planDialog?.planId));
  if (!dialog || !plan || plan.outcome) return null;
  const close = () => store.setState({ planDialog: null });
  return dialog.kind === "edit" ? <PlanEditor plan={plan} onClose={close} /> : <ConfirmStop onClose={close} />;
}

function ConfirmStop({ onClose }: { onClose: () => void }) {
  const sessionId = useSessionId();
  const stop = useMutation({
    mutationFn: () => api.stopPlan(sessionId),
    meta: { showsOwnError: true },
    onSuccess: onClose,
  });
  return (
    <Dialog
      title="Stop this plan for good?"
      description="What is built stays, and the rest is dropped. A stopped plan cannot be resumed."
      onClose={onClose}
    >
      <div className="space-y-3">
        <FormError message={stop.error?.message} />
        <div className="flex justify-end gap-2">
          <Button size="large" onClick={onClose}>
            Keep it
          </Button>
          <Button look="danger" size="large" busy={stop.isPending} onClick={() => stop.mutate()}>
            Stop the plan
          </Button>
        </div>
      </div>
    </Dialog>
  );
}
