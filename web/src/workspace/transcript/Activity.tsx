import { isOpen } from "@/log/job";
import { useCurrentJob } from "../store";

/** Fills the silences: a model can spend a minute on a tool call without streaming a word. */
export function Activity() {
  const job = useCurrentJob();
  if (!job || !isOpen(job) || job.paused || job.waiting) return null;
  const turn = job.turns.at(-1);
  if (turn && (!turn.openCall || turn.openCall.compaction)) return null;
  return (
    <p className="flex h-8 items-center gap-2 text-small text-muted">
      <span className="mx-1 size-2 animate-pulse rounded-full bg-sun" />
      {turn ? "The agent is at work…" : "Getting the sandbox ready…"}
    </p>
  );
}
