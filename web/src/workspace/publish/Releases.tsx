import { useMutation } from "@tanstack/react-query";
import type { Release, Site } from "@/api/generated";
import { queryClient, siteQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { formatMoment, shortSha } from "@/lib/format";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { Row, Rows } from "@/ui/Section";
import { useProjectId, useWorkspace } from "../store";

const LONGEST_TITLE = 60;
const firstWords = (text: string) =>
  text.length > LONGEST_TITLE ? `${text.slice(0, LONGEST_TITLE).trimEnd()}…` : text;

/** Asks for no confirmation, because any release can be put back at once. */
export function Releases({ site: { url, releaseId, releases } }: { site: Site }) {
  const projectId = useProjectId();
  const serve = useMutation({
    async mutationFn(release: Release | null) {
      await (release ? api.changeSite(projectId, { releaseId: release.releaseId }) : api.unpublish(projectId));
    },
    meta: { showsOwnError: true },
    onSettled: () => queryClient.invalidateQueries(siteQuery(projectId)),
  });
  const log = useWorkspace((state) => state.log);
  const liveIndex = url ? releases.findIndex((release) => release.releaseId === releaseId) : -1;
  if (releases.length === 0) return null;

  return (
    <section aria-label="Releases" className="space-y-2">
      <h3 className="font-medium">Releases</h3>
      <FormError message={serve.error?.message} />
      <Rows>
        {releases.map((release, index) => {
          const isLive = index === liveIndex;
          const offer = liveIndex >= 0 && index > liveIndex ? "Roll back" : "Make live";
          const madeBy = log.jobs.thatMade(release.commitSha);
          return (
            <Row
              key={release.releaseId}
              title={madeBy ? firstWords(madeBy.objective) : "From another branch"}
              detail={`${shortSha(release.commitSha)}, ${formatMoment(release.createdAt)}`}
            >
              {isLive && <Badge tone="good">Live</Badge>}
              {/* One button that stays enabled, so that it keeps the focus. */}
              <Button onClick={() => !serve.isPending && serve.mutate(isLive ? null : release)}>
                {isLive ? "Unpublish" : offer}
              </Button>
            </Row>
          );
        })}
      </Rows>
    </section>
  );
}
