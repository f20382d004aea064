// What a job's checks tried in a browser, and what they did not.

import type { CheckResult, Tried } from "@/api/generated";
import { commitsOf, isPublish, type Job } from "@/log/job";
import { finalChecksOf } from "@/log/verdict";
import { failedCheckTitle, firstFailure, predatesTour } from "./checks";

export interface TriedReport {
  flows: readonly Tried[];
  pages: readonly Tried[];
  /** Says what was not tried, so that a pass is not taken for more than it is. */
  gap: string | null;
}

const NO_FLOWS = "Nothing that you asked for was tried step by step.";

/** `null` for a job that left nothing to try: a publication, a plan, or one that named no commit. */
export function reportTried(job: Job): TriedReport | null {
  if (isPublish(job) || job.plan !== null || commitsOf(job).length === 0) return null;
  const checks = finalChecksOf(job);
  if (!checks) return { flows: [], pages: [], gap: "Nothing was tried, because the checks did not finish." };
  const flows = checks.find(({ name }) => name === "e2e")?.tried ?? [];
  const pages = checks.find(({ name }) => name === "render")?.tried ?? [];
  return { flows, pages, gap: describeGap(checks, flows) };
}

function describeGap(checks: readonly CheckResult[], flows: readonly Tried[]): string | null {
  if (flows.some(({ outcome }) => outcome !== "absent")) return null;
  const tour = checks.find(({ name }) => name === "render");
  const failure = firstFailure(checks);
  const wasOpened = tour !== undefined && tour.outcome !== "absent";

  if (!wasOpened && failure) return `Nothing was tried in a browser, because the ${failedCheckTitle(checks)} failed.`;
  if (!tour) return "Nothing was tried in a browser.";
  if (!wasOpened) return "Nothing was tried in a browser, because Siesta had none to use.";
  if (predatesTour(checks)) return `Only the first screen was opened. ${NO_FLOWS}`;
  // A project's own script can run flows without naming them.
  const flowCheck = checks.find(({ name }) => name === "e2e");
  if (flows.length === 0 && flowCheck && flowCheck.outcome !== "absent") return "The flow check listed no flows.";
  return NO_FLOWS;
}
