import { useMutation, useQuery } from "@tanstack/react-query";
import { useLocation } from "wouter";
import type { SessionId } from "@/api/generated";
import { liveQuery, projectsQuery, queryClient, siteQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { placeHref, sessionHref } from "@/workspace/place";
import { LiveLosses } from "./LiveLosses";
import type { ProjectDialogProps } from "./useChangeProject";

export function DeleteDialog({ project, sessionId, onClose }: ProjectDialogProps & { sessionId: SessionId }) {
  const site = useQuery(siteQuery(project.projectId));
  const live = useQuery(liveQuery(project.projectId));
  // Deleting is not offered before it is known what would go.
  const isKnown = site.isFetchedAfterMount && live.isFetchedAfterMount;
  const lookupError = site.error ?? live.error;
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
      description="Its code, history and chat go with it, in every branch and for everyone who shares it. This can’t be undone."
      onClose={onClose}
    >
      <div className="space-y-3">
        <LiveLosses
          url={site.data?.url ?? null}
          app={live.data?.app ?? null}
          dataHref={placeHref({ view: "data", side: "live" }, sessionHref(project, sessionId))}
          onLeave={onClose}
        />
        <FormError
          message={
            lookupError &&
            `Siesta could not tell whether it has a live app, whose address and data would go too. ${lookupError.message}`
          }
        />
        <FormError message={remove.error?.message} />
      </div>
      <div className="mt-3 flex justify-end gap-2">
        <Button size="large" onClick={onClose}>
          Keep it
        </Button>
        <Button look="danger" size="large" busy={remove.isPending} disabled={!isKnown} onClick={() => remove.mutate()}>
          Delete project
        </Button>
      </div>
    </Dialog>
  );
}
