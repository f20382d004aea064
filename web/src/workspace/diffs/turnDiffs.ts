import type { CommitSha } from "@/api/generated";
import type { Job } from "@/log/job";
import { ownCommitOf } from "@/log/turn";

export interface TurnDiff {
  label: string;
  objective: string;
  /** The turn's commit, or its shelf. */
  commit: CommitSha;
}

/** One for each turn of the job that changed a file. */
export function diffsOf({ turns, objective }: Job): TurnDiff[] {
  return turns.flatMap((turn, repair) => {
    const commit = ownCommitOf(turn) ?? turn.failure?.shelfSha;
    const what = turn.commitSha ? "Diff" : "Shelf";
    return commit ? { label: repair === 0 ? what : `${what} of repair ${repair}`, objective, commit } : [];
  });
}
