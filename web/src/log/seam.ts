import type { CommitSha, Seq, SessionEvent } from "@/api/generated";
import { planIdOf, type Job } from "./job";
import type { Log } from "./log";
import type { Plan } from "./plan";

export interface Summary {
  /** Those that got further, paused or ended. */
  plans: Plan[];
  endedJobs: Job[];
  checkpoint: CommitSha | null;
  filesChanged: number;
}

/** Where the unseen events begin. It is a value, fixed at the moment of return. */
export interface Seam {
  seen: Seq;
  /** It lies before this transcript item. */
  index: number;
  summary: Summary | null;
}

/** `seen` is `null` for a session that this browser has never opened, which has nothing to come back to. */
export function findSeam(log: Log, seen: Seq | null): Seam | null {
  if (seen === null) return null;
  const { items } = log.transcript;
  const index = items.findIndex((item) => item.seq > seen);
  const summary = summarize(log, log.after(seen));
  if (index < 0 && !summary) return null;
  return { seen, index: index < 0 ? items.length : index, summary };
}

function summarize(log: Log, unseen: SessionEvent[]): Summary | null {
  const endedJobs = unseen.flatMap((event) => (event.type === "job.completed" && log.jobs.of(event)) || []);
  const checkpoint = unseen.findLast((event) => event.type === "job.checkpointed")?.payload.commitSha ?? null;
  const halted = unseen.filter((event) => event.type === "plan.paused" || event.type === "plan.completed");
  const planIds = new Set([...endedJobs.map(planIdOf), ...halted.map(({ payload }) => payload.planId)]);
  const plans = [...planIds].flatMap((id) => log.plans.get(id) ?? []);
  if (endedJobs.length === 0 && plans.length === 0 && !checkpoint) return null;

  // A failed turn's changes went on a shelf, so only those of completed turns count.
  const completedTurns = new Set(unseen.filter(({ type }) => type === "turn.completed").map(({ turnId }) => turnId));
  const paths = unseen.flatMap((event) =>
    event.type === "file.changed" && completedTurns.has(event.turnId) ? event.payload.path : [],
  );
  return { plans, endedJobs, checkpoint, filesChanged: new Set(paths).size };
}
