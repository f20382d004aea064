import { useQuery } from "@tanstack/react-query";
import { Globe } from "lucide-react";
import type { CommitSha, Site } from "@/api/generated";
import { siteQuery } from "@/api/queries";
import { api } from "@/api/routes";
import { shortSha } from "@/lib/format";
import { isPublish } from "@/log/job";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { Output } from "@/ui/Output";
import { Unloaded } from "@/ui/Placeholder";
import { AppAddress } from "../AppAddress";
import { useProjectId, useWorkspace } from "../store";
import { Releases } from "./Releases";
import { usePublish } from "./usePublish";

export default function PublishDialog({ onClose }: { onClose: () => void }) {
  const projectId = useProjectId();
  const site = useQuery(siteQuery(projectId));
  const replaceAddress = () => api.replaceSiteAddress(projectId).then(() => site.refetch());
  return (
    <Dialog
      title="Publish"
      description="Builds and checks the app, then serves it, with no sign-in, to anyone who can reach its address."
      onClose={onClose}
    >
      {site.data ? (
        <div className="grid grid-cols-1 gap-4">
          {site.data.url && <AppAddress url={site.data.url} replace={replaceAddress} />}
          <NextRelease site={site.data} />
          <Releases site={site.data} />
        </div>
      ) : (
        <Unloaded query={site} />
      )}
    </Dialog>
  );
}

function describeStanding(live: CommitSha | undefined, checkpoint: CommitSha | null): string {
  if (!checkpoint) return "This session has no checkpoint to publish yet. A job makes one when its checks pass.";
  if (!live) return `Not published. The latest checkpoint is ${shortSha(checkpoint)}.`;
  if (live === checkpoint) return "The site is up to date with the latest checkpoint.";
  return `The site is behind: it shows ${shortSha(live)}, and the latest checkpoint is ${shortSha(checkpoint)}.`;
}

function NextRelease({ site: { url, releaseId, releases } }: { site: Site }) {
  const publish = usePublish({ showsOwnError: true });
  const checkpoint = useWorkspace(({ log }) => log.latestCheckpoint);
  const hasUnchecked = useWorkspace(({ log }) => log.latestCommit !== null && log.latestCommit !== checkpoint);
  const envChanged = useWorkspace(({ log }) => log.envChangedSinceBuild);
  const job = useWorkspace(({ log }) => log.jobs.all().findLast(isPublish));
  // The answer can come before the log has the job.
  const awaitsLog = useWorkspace(({ log }) => publish.isSuccess && !log.jobs.get(publish.data.jobId));
  const underway = publish.isPending || awaitsLog || job?.outcome === null;
  const failure = underway ? null : job?.turns.at(-1)?.failure;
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
        {!underway && live && envChanged && " Publish again to give it the environment values that have changed."}
      </output>
      {failure && failure.reason !== "cancelled" && (
        <>
          <FormError message="The last try at publishing failed." />
          <Output label="Why it failed" text={failure.message} fromEnd />
        </>
      )}
      <FormError message={publish.error?.message} />
      <Button
        look={live === checkpoint ? "plain" : "primary"}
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
