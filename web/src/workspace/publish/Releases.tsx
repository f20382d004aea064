import type { Site } from "@/api/generated";
import { formatMoment, shortSha } from "@/lib/format";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Row, Rows } from "@/ui/Section";
import { useWorkspace } from "../store";
import { ServeError } from "./ServeError";
import { useServe } from "./useServe";

const LONGEST_TITLE = 60;
const firstWords = (text: string) =>
  text.length > LONGEST_TITLE ? `${text.slice(0, LONGEST_TITLE).trimEnd()}…` : text;

/** Asks for no confirmation, because any release can be put back, and one that would lose data is held. */
export function Releases({ site: { url, releaseId, releases }, onLeave }: { site: Site; onLeave: () => void }) {
  const serve = useServe();
  const wanted = releases.find((release) => release.releaseId === serve.underway?.change?.releaseId);
  const log = useWorkspace((state) => state.log);
  const liveIndex = url ? releases.findIndex((release) => release.releaseId === releaseId) : -1;
  if (releases.length === 0) return null;

  return (
    <section aria-label="Releases" className="space-y-2">
      <h3 className="font-medium">Releases</h3>
      {releases.some((release) => release.hasServer) && (
        <p className="text-small text-muted">Rolling back changes only the code, and keeps the live data.</p>
      )}
      <ServeError error={serve.error} onLeave={onLeave} />
      <Rows>
        {releases.map((release, index) => {
          const isLive = index === liveIndex;
          const offer = liveIndex >= 0 && index > liveIndex ? "Roll back" : "Make live";
          const madeBy = log.jobs.thatMade(release.commitSha);
          return (
            <Row
              key={release.releaseId}
              title={madeBy ? firstWords(madeBy.objective) : "From another branch"}
              detail={`${shortSha(release.commitSha)}, ${formatMoment(release.createdAt)}${release.hasServer ? ", with a server" : ""}`}
            >
              {isLive && <Badge tone="good">Live</Badge>}
              {release === wanted && !isLive && <Badge tone="warn">Switching</Badge>}
              {/* One button that stays enabled, so that it keeps the focus. */}
              <Button
                aria-disabled={serve.isBusy}
                className="aria-disabled:opacity-45"
                onClick={() => serve.start({ change: isLive ? null : { releaseId: release.releaseId } })}
              >
                {isLive ? "Unpublish" : offer}
              </Button>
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
