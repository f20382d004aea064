import { useMutation } from "@tanstack/react-query";
import type { Project, ProjectChanges } from "@/api/generated";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";

export interface ProjectDialogProps {
  project: Project;
  onClose: () => void;
}

export function useChangeProject({ projectId }: Project) {
  return useMutation({
    mutationFn: (changes: ProjectChanges) => api.changeProject(projectId, changes),
    meta: { showsOwnError: true },
    onSuccess: refreshProjects,
  });
}
