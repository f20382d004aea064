// How a job's phase or ending is put to a person, wherever it appears.

import {
  CircleCheck,
  CircleDashed,
  CirclePause,
  CircleStop,
  CircleX,
  ClipboardList,
  Clock,
  GitMergeConflict,
  Globe,
  Hand,
  Hourglass,
  MessageCircle,
  ScanEye,
  Sun,
  type LucideIcon,
} from "lucide-react";
import type { ChangeKind, JobOutcome, Project, WaitCause } from "@/api/generated";
import { count } from "@/lib/format";
import {
  commitsOf,
  endedInConflict,
  isCheck,
  isPublish,
  openApprovalOf,
  ownCommitsOf,
  phaseOf,
  planIdOf,
  repairsOf,
  viewOf,
  wasStopped,
  type Job,
} from "@/log/job";
import { isRunning, type Plan } from "@/log/plan";
import type { Tone } from "@/ui/Badge";
import { failedCheckTitle } from "./checks";
import { describeFailure } from "./failureWords";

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
  abandoned: { label: "Failed", tone: "bad", icon: CircleX },
};
const UNKNOWN_OUTCOME: Status = { label: "Ended", tone: "neutral", icon: CircleDashed };
const NO_CHANGES: Status = { label: "No changes", tone: "neutral", icon: MessageCircle };
const STOPPED: Status = { label: "Stopped", tone: "neutral", icon: CircleStop };
const PAUSED: Status = { label: "Paused", tone: "warn", icon: CirclePause };
const ASKING: Status = { label: "Needs approval", tone: "warn", icon: Hand };
const PLANNED: Status = { label: "Planned", tone: "neutral", icon: ClipboardList };
const PUBLISHED: Status = { label: "Published", tone: "good", icon: Globe };
const NOT_PUBLISHED: Status = { label: "Not published", tone: "bad", icon: CircleX };
const CONFLICT: Status = { label: "Conflict", tone: "warn", icon: GitMergeConflict };
const UP_TO_DATE: Status = { label: "Up to date", tone: "neutral", icon: CircleCheck };
const LOOKED_OVER: Status = { label: "Looked over", tone: "good", icon: ScanEye };
const PLAN_READY: Status = { label: "Plan ready", tone: "warn", icon: ClipboardList };
const PLAN_PAUSED: Status = { label: "Plan paused", tone: "warn", icon: CirclePause };
const PLAN_BUILT: Status = { label: "Plan built", tone: "good", icon: CircleCheck };
const PLAN_STOPPED: Status = { label: "Plan stopped", tone: "neutral", icon: CircleStop };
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

export function jobStatus(job: Job): Status {
  if (job.servedLater) return PUBLISHED;
  if (job.outcome === "unverified" && (job.plan !== null || job.startedPlan)) return PLANNED;
  if (job.outcome === "unverified" && job.isReview) return LOOKED_OVER;
  if (job.outcome && endedInConflict(job)) return CONFLICT;
  if (job.outcome === "unverified" && job.merge?.outcome === "up_to_date") return UP_TO_DATE;
  if (job.outcome && isPublish(job) && !wasStopped(job))
    return job.outcome === "unverified" ? PUBLISHED : NOT_PUBLISHED;
  // The app may well be verified, and "Unverified" would be read as saying otherwise.
  if (job.outcome === "unverified" && commitsOf(job).length === 0) return NO_CHANGES;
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
      if (job.isReview) return active("Taking a second look");
      return active(job.mode === "plan" ? "Planning" : "Working");
  }
}

export function planStatus({ outcome, paused }: Plan): Status {
  if (outcome) return outcome === "verified" ? PLAN_BUILT : PLAN_STOPPED;
  if (paused) return paused.reason === "proposed" ? PLAN_READY : PLAN_PAUSED;
  return active("Working");
}

/** Whether the plan's state is the news, and not how the session's latest job ended. */
export const speaksForJob = (plan: Plan, job: Job) =>
  job.outcome !== null && (isRunning(plan) || planIdOf(job) === plan.planId);

/** Where a session stands, given its latest job and plan. Between a plan's jobs it is still at work. */
export const sessionStatus = (job: Job, plan: Plan | undefined) =>
  plan && speaksForJob(plan, job) ? planStatus(plan) : jobStatus(job);

export function projectStatus({ paused, busy, lastOutcome, lastStopped }: Project): Status | null {
  if (paused) return PAUSED;
  if (busy) return active("Working");
  if (lastStopped) return STOPPED;
  return lastOutcome && ended(lastOutcome);
}

/** One sentence on how a job ended. */
export function explainEnding(job: Job): string {
  const { repairs, checks, commits } = viewOf(job);
  if (job.servedLater) return "Its release was published after the job ended.";
  if (job.cutByBranch) return "This branch began before the job ended.";
  if (wasStopped(job)) return job.startedAt ? "You stopped this job." : "Cancelled before it started.";
  if (job.startedPlan && job.outcome === "unverified") return "The work is laid out in milestones.";
  if (endedInConflict(job)) return "Nothing was changed.";
  if (isPublish(job))
    return job.outcome === "unverified" ? "The site now shows this version." : "The site is as it was.";
  switch (job.outcome) {
    case "verified":
      if (job.change)
        return viewOf(job).checks.some(({ isOldFailure }) => isOldFailure) ? "Nothing new fails." : "The checks pass.";
      if (ownCommitsOf(job).length === 0) return "No file changed, and the earlier work passes the checks.";
      return repairs > 0 ? `Passed after ${count(repairs, "repair")}.` : "Passed with no repairs.";
    case "unverified":
      if (job.merge?.outcome === "up_to_date") return "The branch has nothing new.";
      if (job.isReview) return "The app is unchanged, and still verified.";
      if (job.plan !== null) return "No file changed.";
      if (job.change?.kind === "import" || isCheck(job)) return "No check could vouch for these files.";
      return commits.length > 0
        ? "No check could vouch for the changes."
        : "No file changed, so there was nothing to check.";
    case "exhausted":
      if (job.change || repairs === 0) return `The ${failedCheckTitle(checks)} fails on these files.`;
      return `The ${failedCheckTitle(checks)} still fails after ${count(repairs, "repair")}.`;
    default:
      return `${describeFailure(job)?.title ?? "The checks could not be run"}.`;
  }
}
