import type { SiteChange } from "@/api/generated";
import { refreshSite } from "@/api/queries";
import { api } from "@/api/routes";
import { useSlowMutation } from "@/api/useSlowMutation";
import { useProjectId } from "../store";

/** Serves a release, or with a `change` of `null` unpublishes. */
export function useServe() {
  const projectId = useProjectId();
  return useSlowMutation({
    mutationKey: ["serve", projectId],
    async mutationFn({ change }: { change: SiteChange | null }) {
      await (change ? api.changeSite(projectId, change) : api.unpublish(projectId));
    },
    onSettled: () => refreshSite(projectId),
  });
}
