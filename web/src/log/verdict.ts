// Whether the checks have had their say, on a job and on the session.

import type { CheckResult } from "@/api/generated";
import { isBar } from "@/project/checks";
import { commitsOf, type Job } from "./job";
import type { Log } from "./log";

/** The checks of the job's last commit. Those of an earlier one say nothing of a repair that came after. */
export const finalChecksOf = (job: Job): CheckResult[] | null =>
  job.turns.findLast((turn) => turn.checks ?? turn.commitSha)?.checks ?? null;

/** Its work is committed and only the checks are missing, so there is nothing to pay a model for. */
export function endedUnchecked(job: Job): boolean {
  if (job.outcome !== "abandoned" || commitsOf(job).length === 0) return false;
  const lastChecksBrokeOff = job.verifying && !job.turns.at(-1)?.checks;
  return lastChecksBrokeOff || finalChecksOf(job) === null;
}

/** Whether the latest commit is a checkpoint, and no later check of it has failed. */
export const isVerified = ({ latestCommit, latestCheckpoint, latestChecks }: Log) =>
  latestCommit !== null && latestCommit === latestCheckpoint && !latestChecks?.some(isBar);

export function needsCheck({ jobs, latestCommit, latestCommitHasVerdict }: Log): boolean {
  if (latestCommit === null || jobs.unfinished().length > 0) return false;
  if (!latestCommitHasVerdict) return true;
  // The commit has an earlier verdict, but a new one was asked for and could not be had.
  const last = jobs.current();
  return last !== undefined && endedUnchecked(last) && !last.cancelRequested;
}
