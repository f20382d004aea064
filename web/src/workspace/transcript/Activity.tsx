import { formatDuration } from "@/lib/format";
import { useNow } from "@/lib/useNow";
import { isOpen } from "@/log/job";
import { useCurrentJob, useWorkspace } from "../store";

const NOTICEABLE_SILENCE_MS = 10_000;

/** Fills the silences: a model can spend a minute on a tool call without streaming a word. */
export function Activity() {
  const job = useCurrentJob();
  if (!job || !isOpen(job) || job.paused || job.waiting) return null;
  const turn = job.turns.at(-1);
  if (turn && (!turn.openCall || turn.openCall.compaction)) return null;
  return (
    <p className="flex h-8 items-center gap-2 text-small text-muted">
      <span className="mx-1 size-2 animate-pulse rounded-full bg-sun" />
      {turn ? <AwaitedModel /> : "Getting the sandbox ready…"}
    </p>
  );
}

function AwaitedModel() {
  const now = useNow();
  const quietSince = useWorkspace(({ log }) => log.stall.quietSince);
  const quietMs = quietSince ? now - Date.parse(quietSince) : 0;
  if (quietMs < NOTICEABLE_SILENCE_MS) return "The agent is at work…";
  return <span className="tabular-nums">Waiting for the model’s answer… {formatDuration(quietMs)}</span>;
}
