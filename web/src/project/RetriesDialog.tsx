import { Switch } from "radix-ui";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { useChangeProject, type ProjectDialogProps } from "./useChangeProject";

const WHY =
  "If the power fails during a model call, the reply is lost, though the provider may still charge for it. " +
  "With nobody watching, the job then pauses until you come back.";

export function RetriesDialog({ project, onClose }: ProjectDialogProps) {
  const change = useChangeProject(project);
  return (
    <Dialog title="Unattended retries" description={WHY} onClose={onClose}>
      <div className="space-y-3">
        <div className="flex items-center justify-between gap-4 rounded-xl border p-3">
          <label htmlFor="unattended-retries" className="font-medium">
            Replace a lost model call while nobody is watching
            <span className="block text-small font-normal text-muted">For this project. It may cost money.</span>
          </label>
          <Switch.Root
            id="unattended-retries"
            checked={change.isPending ? change.variables.unattendedRetries === true : project.unattendedRetries}
            onCheckedChange={(unattendedRetries) => change.mutate({ unattendedRetries })}
            className="w-10 shrink-0 rounded-full bg-muted p-0.5 transition-colors aria-checked:bg-shade"
          >
            <Switch.Thumb className="block size-5 rounded-full bg-card transition-transform data-[state=checked]:translate-x-4" />
          </Switch.Root>
        </div>
        <FormError message={change.error?.message} />
      </div>
    </Dialog>
  );
}
