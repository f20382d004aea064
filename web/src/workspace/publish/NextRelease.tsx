import { clsx } from "clsx";
import { Globe } from "lucide-react";
import type { HeldRelease, Site } from "@/api/generated";
import { isPublish } from "@/log/job";
import { TONE_WASH, type Tone } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { FormError } from "@/ui/Field";
import { Output } from "@/ui/Output";
import { LiveLogLinkIfWritten } from "../LiveLogLink";
import { useWorkspace } from "../store";
import { describeStanding, standingOf, type Standing } from "./standing";
import { usePublish } from "./usePublish";

const OFFERS: Record<Standing, { tone: Tone; words: string; look: "primary" | "plain" }> = {
  unpublished: { tone: "neutral", words: "Publish the latest checkpoint", look: "primary" },
  behind: { tone: "neutral", words: "Publish the latest checkpoint", look: "primary" },
  "old values": { tone: "warn", words: "Build and publish again", look: "primary" },
  current: { tone: "good", words: "Build and publish again", look: "plain" },
  "other branch": { tone: "warn", words: "Publish this branch instead", look: "plain" },
};

interface Props {
  site: Site;
  held: HeldRelease | null;
  onLeave: () => void;
}

export function NextRelease({ site, held, onLeave }: Props) {
  const publish = usePublish({ showsOwnError: true });
  const checkpoint = useWorkspace(({ log }) => log.latestCheckpoint);
  const hasUnchecked = useWorkspace(({ log }) => log.latestCommit !== null && log.latestCommit !== checkpoint);
  const job = useWorkspace(({ log }) => log.jobs.all().findLast(isPublish));
  // The answer can come before the log has the job.
  const awaitsLog = useWorkspace(({ log }) => publish.isSuccess && !log.jobs.get(publish.data.jobId));
  const underway = publish.isPending || awaitsLog || job?.outcome === null;
  // A held release has a panel of its own, and once it is let through its job's failure is no longer so.
  const isHeldOrServed = job !== undefined && (held?.releaseId === job.jobId || job.servedLater);
  const failure = underway || isHeldOrServed ? null : job?.turns.at(-1)?.failure;
  const standing = useWorkspace(({ log }) => describeStanding(site, log));
  const offer = useWorkspace(({ log }) => OFFERS[standingOf(site, log)]);
  const progress =
    job?.queued && !job.startedAt
      ? "Queued behind the open job."
      : "Building and checking. You can close this meanwhile.";

  return (
    <>
      <output className={clsx("rounded-lg px-3 py-2", TONE_WASH[underway ? "neutral" : offer.tone])}>
        {underway ? progress : standing}
        {!underway && checkpoint && hasUnchecked && " Later changes have not passed the checks, and are left out."}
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
        look={held ? "plain" : offer.look}
        size="large"
        icon={Globe}
        busy={underway}
        disabled={!checkpoint}
        onClick={() => checkpoint && publish.mutate(checkpoint)}
      >
        {offer.words}
      </Button>
    </>
  );
}
