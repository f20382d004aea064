// How what visitors get compares with this session.

import type { Release, Site } from "@/api/generated";
import { formatMoment } from "@/lib/format";
import type { Log } from "@/log/log";

export type Standing = "unpublished" | "current" | "old values" | "behind" | "other branch";

const NO_CHECKPOINT = "There is no checkpoint to publish yet. A job makes one when its checks pass.";

export const servedRelease = ({ url, releaseId, releases }: Site) =>
  url ? releases.find((release) => release.releaseId === releaseId) : undefined;

/** A build holds the environment values that its job began with, whenever it is served. */
function hasOldValues({ releaseId, createdAt }: Release, { valuesChangedAt }: Site, log: Log): boolean {
  const begun = log.jobs.get(releaseId)?.startedAt ?? createdAt;
  return valuesChangedAt !== null && Date.parse(valuesChangedAt) > Date.parse(begun);
}

export function standingOf(site: Site, log: Log): Standing {
  const served = servedRelease(site);
  if (!served) return "unpublished";
  if (served.commitSha === log.latestCheckpoint) return hasOldValues(served, site, log) ? "old values" : "current";
  return log.jobs.firstCheckpoints().has(served.commitSha) ? "behind" : "other branch";
}

export function describeStanding(site: Site, log: Log): string {
  const served = servedRelease(site);
  if (!served)
    return log.latestCheckpoint
      ? "Not published. The latest checkpoint, which is the last version that passed its checks, is ready to go."
      : NO_CHECKPOINT;

  const standing = standingOf(site, log);
  const built = formatMoment(served.createdAt);
  if (standing === "current") return "The site is up to date with the latest checkpoint.";
  if (standing === "behind") return `The site is behind: visitors get an earlier checkpoint, built on ${built}.`;
  if (standing === "other branch") {
    const next = log.latestCheckpoint ? "Publishing from here replaces that with this branch’s work." : NO_CHECKPOINT;
    return `The site shows work from another branch, built on ${built}. ${next}`;
  }
  const next = served.hasServer
    ? "Its server has the new values, but its pages get them only when you publish again."
    : "Publish again to give it the new values.";
  return `The site shows the latest checkpoint, but was built before an environment value changed. ${next}`;
}
