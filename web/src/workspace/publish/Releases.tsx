import type { CommitSha, Site } from "@/api/generated";
import { formatMoment, shortSha } from "@/lib/format";
import type { Jobs } from "@/log/jobs";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Confirm } from "@/ui/Confirm";
import { Row, Rows } from "@/ui/Section";
import { useWorkspace } from "../store";
import { ServeError } from "./ServeError";
import { useServe } from "./useServe";

const LONGEST_TITLE = 60;
const firstWords = (text: string) =>
  text.length > LONGEST_TITLE ? `${text.slice(0, LONGEST_TITLE).trimEnd()}…` : text;

function titleOf(commit: CommitSha, jobs: Jobs): string {
  const madeBy = jobs.thatMade(commit);
  if (madeBy) return firstWords(madeBy.objective);
  return jobs.firstCheckpoints().has(commit) ? "The project as it began" : "From another branch";
}

/** Switching asks for no confirmation, because any release can be put back, and one that would lose data is held. */
export function Releases({ site: { url, releaseId, releases }, onLeave }: { site: Site; onLeave: () => void }) {
  const serve = useServe();
  const wanted = releases.find((release) => release.releaseId === serve.underway?.change?.releaseId);
  const log = useWorkspace((state) => state.log);
  const liveIndex = url ? releases.findIndex((release) => release.releaseId === releaseId) : -1;
  if (releases.length === 0) return null;

  return (
    <section aria-label="Releases" className="space-y-2 border-t pt-4">
      <h3 className="font-medium">Releases</h3>
      {releases.some((release) => release.hasServer) && (
        <p className="text-small text-muted">Rolling back changes only the code, and keeps the live data.</p>
      )}
      <ServeError error={serve.error} onLeave={onLeave} />
      <Rows>
        {releases.map((release, index) => {
          const isLive = index === liveIndex;
          const offer = liveIndex >= 0 && index > liveIndex ? "Roll back" : "Make live";
          return (
            <Row
              key={release.releaseId}
              title={titleOf(release.commitSha, log.jobs)}
              detail={`${formatMoment(release.createdAt)} · ${shortSha(release.commitSha)}${release.hasServer ? " · with a server" : ""}`}
            >
              {isLive && <Badge tone="good">Live</Badge>}
              {release === wanted && !isLive && <Badge tone="warn">Switching</Badge>}
              <Confirm
                title="Unpublish the app?"
                description="Its address stops working for everyone. Its releases and its data are kept, and “Make live” brings it back at the same address."
                action="Take it offline"
                onConfirm={() => serve.start({ change: null })}
              >
                {/* One button that stays enabled, so that it keeps the focus. */}
                {(ask) => (
                  <Button
                    aria-disabled={serve.isBusy}
                    className="aria-disabled:opacity-45"
                    onClick={() => {
                      if (serve.isBusy) return;
                      if (isLive) ask();
                      else serve.start({ change: { releaseId: release.releaseId } });
                    }}
                  >
                    {isLive ? "Unpublish" : offer}
                  </Button>
                )}
              </Confirm>
            </Row>
          );
        })}
      </Rows>
      <p aria-live="polite" className="text-small text-muted">
        {wanted?.hasServer && "Trying that release on a copy of the live data first. This can take a minute."}
      </p>
    </section>
  );
}
