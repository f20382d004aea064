import { useMutation } from "@tanstack/react-query";
import { useLocation } from "wouter";
import { projectsQuery, queryClient } from "@/api/queries";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import type { ProjectDialogProps } from "./useChangeProject";

export function DeleteDialog({ project, onClose }: ProjectDialogProps) {
  const [, navigate] = useLocation();
  const remove = useMutation({
    mutationFn: () => api.deleteProject(project.projectId),
    meta: { showsOwnError: true },
    onSuccess() {
      queryClient.setQueryData(
        projectsQuery.queryKey,
        (list) => list && { projects: list.projects.filter(({ projectId }) => projectId !== project.projectId) },
      );
      navigate("/", { replace: true });
    },
  });
  return (
    <Dialog
      title={`Delete “${project.name}”?`}
      description="Its code, history and chat go with it. This can’t be undone."
      onClose={onClose}
    >
      <FormError message={remove.error?.message} />
      <div className="mt-3 flex justify-end gap-2">
        <Button size="large" onClick={onClose}>
          Keep it
        </Button>
        <Button look="danger" size="large" busy={remove.isPending} onClick={() => remove.mutate()}>
          Delete project
        </Button>
      </div>
    </Dialog>
  );
}
