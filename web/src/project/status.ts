// How a job's phase or ending is put to a person, wherever it appears.

import {
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleSlash,
  CircleStop,
  CircleX,
  ClipboardList,
  Clock,
  GitMergeConflict,
  Globe,
  Hand,
  Hourglass,
  Sun,
  type LucideIcon,
} from "lucide-react";
import type { ChangeKind, JobOutcome, Project, WaitCause } from "@/api/generated";
import { count } from "@/lib/format";
import {
  endedInConflict,
  isCheck,
  isPublish,
  openApprovalOf,
  ownCommitsOf,
  phaseOf,
  repairsOf,
  viewOf,
  type Job,
} from "@/log/job";
import type { Tone } from "@/ui/Badge";
import { failedCheckTitle } from "./checks";

export interface Status {
  label: string;
  tone: Tone;
  icon: LucideIcon;
  active?: boolean;
}

const OUTCOMES: Record<JobOutcome, Status> = {
  verified: { label: "Verified", tone: "good", icon: CircleCheck },
  unverified: { label: "Unverified", tone: "neutral", icon: CircleDashed },
  exhausted: { label: "Exhausted", tone: "bad", icon: CircleX },
  abandoned: { label: "Abandoned", tone: "bad", icon: CircleSlash },
};
const UNKNOWN_OUTCOME: Status = { label: "Ended", tone: "neutral", icon: CircleDashed };
const STOPPED: Status = { label: "Stopped", tone: "neutral", icon: CircleStop };
const PAUSED: Status = { label: "Paused", tone: "warn", icon: CirclePause };
const ASKING: Status = { label: "Needs approval", tone: "warn", icon: Hand };
const PLANNED: Status = { label: "Planned", tone: "neutral", icon: ClipboardList };
const PUBLISHED: Status = { label: "Published", tone: "good", icon: Globe };
const NOT_PUBLISHED: Status = { label: "Not published", tone: "bad", icon: CircleX };
const CONFLICT: Status = { label: "Conflict", tone: "warn", icon: GitMergeConflict };
const UP_TO_DATE: Status = { label: "Up to date", tone: "neutral", icon: CircleCheck };
const QUEUED: Status = { label: "Queued", tone: "neutral", icon: Clock };

const CHANGING: Record<ChangeKind, string> = {
  restore: "Restoring",
  edit: "Saving",
  publish: "Publishing",
  import: "Importing",
  check: "Checking",
  pull: "Pulling",
  other: "Working",
};

const AWAITED: Record<WaitCause, string> = {
  model: "the model",
  sandbox: "the sandbox",
  storage: "storage",
  other: "a service",
};

const active = (label: string): Status => ({ label, tone: "warn", icon: Sun, active: true });
const ended = (outcome: JobOutcome) => OUTCOMES[outcome] ?? UNKNOWN_OUTCOME;
const wasStopped = (job: Job) =>
  job.outcome === "abandoned" && (job.cancelRequested || job.cutByBranch || job.startedAt === null);

export function jobStatus(job: Job): Status {
  if (job.servedLater) return PUBLISHED;
  if (job.outcome === "unverified" && job.plan !== null) return PLANNED;
  if (job.outcome && endedInConflict(job)) return CONFLICT;
  if (job.outcome === "unverified" && job.merge?.outcome === "up_to_date") return UP_TO_DATE;
  if (job.outcome && isPublish(job) && !wasStopped(job))
    return job.outcome === "unverified" ? PUBLISHED : NOT_PUBLISHED;
  if (job.outcome) return wasStopped(job) ? STOPPED : ended(job.outcome);
  if (job.cancelRequested) return active("Stopping");
  if (openApprovalOf(job)) return ASKING;
  if (job.waiting)
    return { label: `Waiting for ${AWAITED[job.waiting.cause] ?? AWAITED.other}`, tone: "warn", icon: Hourglass };
  switch (phaseOf(job)) {
    case "queued":
      return QUEUED;
    case "paused":
      return PAUSED;
    case "verifying":
      return active("Verifying");
    case "repairing":
      return active(`Repairing ${repairsOf(job)} of ${job.maxRepairs}`);
    default:
      if (job.change) return active(CHANGING[job.change.kind] ?? CHANGING.other);
      return active(job.mode === "plan" ? "Planning" : "Working");
  }
}

export function projectStatus({ paused, busy, lastOutcome }: Project): Status | null {
  if (paused) return PAUSED;
  if (busy) return active("Working");
  return lastOutcome && ended(lastOutcome);
}

/** One sentence on how a job ended. */
export function explainEnding(job: Job): string {
  const { repairs, checks, commits, failure } = viewOf(job);
  if (job.servedLater) return "Its release was published after the job ended.";
  if (job.cutByBranch) return "This branch began before the job ended.";
  if (wasStopped(job)) return job.startedAt ? "You stopped this job." : "Cancelled before it started.";
  if (endedInConflict(job)) return "Nothing was changed.";
  if (isPublish(job)) return job.outcome === "unverified" ? "The site was updated." : "The site is as it was.";
  switch (job.outcome) {
    case "verified":
      if (job.change)
        return viewOf(job).checks.some(({ isOldFailure }) => isOldFailure) ? "Nothing new fails." : "The checks pass.";
      if (ownCommitsOf(job).length === 0) return "No file changed, and the earlier work passes the checks.";
      return repairs > 0 ? `Passed after ${count(repairs, "repair")}.` : "Passed with no repairs.";
    case "unverified":
      if (job.merge?.outcome === "up_to_date") return "The branch has nothing new.";
      if (job.plan !== null) return "No file changed.";
      if (job.change?.kind === "import" || isCheck(job)) return "No check could vouch for these files.";
      return commits.length > 0
        ? "No check could vouch for the changes."
        : "No file changed, so there was nothing to check.";
    case "exhausted":
      if (job.change) return `The ${failedCheckTitle(checks)} fails on these files.`;
      return `The ${failedCheckTitle(checks)} still fails after ${count(repairs, "repair")}.`;
    default:
      return failure ? "A turn failed before the work was done." : "The checks could not be run.";
  }
}
