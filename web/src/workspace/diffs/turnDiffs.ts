import type { CommitSha } from "@/api/generated";
import { isImport, isPull, titleOf, type Job } from "@/log/job";
import { ownCommitOf } from "@/log/turn";

export interface TurnDiff {
  label: string;
  objective: string;
  /** The turn's commit, or its shelf. */
  commit: CommitSha;
  /** What to compare it with, if that is not its parent. */
  base?: CommitSha;
}

/** One for each turn of the job that changed a file. An import has none, as nothing came before its files. */
export function diffsOf(job: Job): TurnDiff[] {
  if (isImport(job)) return [];
  return job.turns.flatMap((turn, repair) => {
    const commit = ownCommitOf(turn) ?? turn.failure?.shelfSha;
    if (!commit) return [];
    const what = turn.commitSha ? "Diff" : "Shelf";
    // A pull can bring many commits, so the parent of its last is not where the session was.
    const base = isPull(job) ? job.merge?.baseSha : undefined;
    return { label: repair === 0 ? what : `${what} of repair ${repair}`, objective: titleOf(job), commit, base };
  });
}
