import { Globe } from "lucide-react";
import type { CommitSha, HeldRelease, Site } from "@/api/generated";
import { shortSha } from "@/lib/format";
import { isPublish } from "@/log/job";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { Output } from "@/ui/Output";
import { LiveLogLinkIfWritten } from "../LiveLogLink";
import { useWorkspace } from "../store";
import { usePublish } from "./usePublish";

function describeStanding(live: CommitSha | undefined, checkpoint: CommitSha | null): string {
  if (!checkpoint) return "This session has no checkpoint to publish yet. A job makes one when its checks pass.";
  if (!live) return `Not published. The latest checkpoint is ${shortSha(checkpoint)}.`;
  if (live === checkpoint) return "The site is up to date with the latest checkpoint.";
  return `The site is behind: it shows ${shortSha(live)}, and the latest checkpoint is ${shortSha(checkpoint)}.`;
}

interface Props {
  site: Site;
  held: HeldRelease | null;
  onLeave: () => void;
}

export function NextRelease({ site: { url, releaseId, releases }, held, onLeave }: Props) {
  const publish = usePublish({ showsOwnError: true });
  const checkpoint = useWorkspace(({ log }) => log.latestCheckpoint);
  const hasUnchecked = useWorkspace(({ log }) => log.latestCommit !== null && log.latestCommit !== checkpoint);
  const envChanged = useWorkspace(({ log }) => log.envChangedSinceBuild);
  const job = useWorkspace(({ log }) => log.jobs.all().findLast(isPublish));
  // The answer can come before the log has the job.
  const awaitsLog = useWorkspace(({ log }) => publish.isSuccess && !log.jobs.get(publish.data.jobId));
  const underway = publish.isPending || awaitsLog || job?.outcome === null;
  // A held release has a panel of its own, and once it is let through its job's failure is no longer so.
  const isHeldOrServed = job !== undefined && (held?.releaseId === job.jobId || job.servedLater);
  const failure = underway || isHeldOrServed ? null : job?.turns.at(-1)?.failure;
  const live = url ? releases.find((release) => release.releaseId === releaseId)?.commitSha : undefined;
  const progress =
    job?.queued && !job.startedAt
      ? "Queued behind the open job."
      : "Building and checking. You can close this meanwhile.";

  return (
    <>
      <output>
        {underway ? progress : describeStanding(live, checkpoint)}
        {!underway && checkpoint && hasUnchecked && " Later changes have not passed the checks, and are left out."}
        {!underway &&
          live &&
          envChanged &&
          " Environment values have changed. Publish again if any of them are for the live app."}
      </output>
      {job && failure && failure.reason !== "cancelled" && (
        <>
          <FormError message="The last try at publishing failed." />
          <Output label="Why it failed" text={failure.message} fromEnd />
          <LiveLogLinkIfWritten job={job} onClick={onLeave} />
        </>
      )}
      <FormError message={publish.error?.message} />
      <Button
        look={live === checkpoint || held ? "plain" : "primary"}
        size="large"
        icon={Globe}
        busy={underway}
        disabled={!checkpoint}
        onClick={() => checkpoint && publish.mutate(checkpoint)}
      >
        {live === checkpoint ? "Build and publish again" : "Publish the latest checkpoint"}
      </Button>
    </>
  );
}
