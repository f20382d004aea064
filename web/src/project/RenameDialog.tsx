import { useState } from "react";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Field, FormError } from "@/ui/Field";
import { useChangeProject, type ProjectDialogProps } from "./useChangeProject";

export function RenameDialog({ project, onClose }: ProjectDialogProps) {
  const [name, setName] = useState(project.name);
  const change = useChangeProject(project);
  return (
    <Dialog title="Rename project" description="The app itself doesn’t change." onClose={onClose}>
      <form
        className="grid gap-4"
        onSubmit={(event) => {
          event.preventDefault();
          change.mutate({ name }, { onSuccess: onClose });
        }}
      >
        <Field label="Name" required value={name} onChange={(event) => setName(event.target.value)} />
        <FormError message={change.error?.message} />
        <Button type="submit" look="primary" size="large" busy={change.isPending} className="justify-self-end">
          Rename
        </Button>
      </form>
    </Dialog>
  );
}
