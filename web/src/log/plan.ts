// The twin of events/src/plan.rs. A plan holds its jobs, so it is one value that is replaced only when it changes.

import type {
  JobId,
  Milestone,
  MilestoneState,
  PlanEdited,
  PlanOutcome,
  PlanPaused,
  PlanStarted,
  PlanView,
  PolicyMode,
  SessionEvent,
} from "@/api/generated";
import type { Job } from "./job";
import { sumSpend } from "./spend";

export const MAX_MILESTONES = 30;

interface PlanJob {
  job: Job;
  /** It counts from 1. A second look has none, nor has a job whose milestone has since been rewritten. */
  milestone: number | null;
}

export interface Plan {
  planId: JobId;
  /** The job that drew it up, whose author is the plan's. */
  origin: Job;
  jobs: readonly PlanJob[];
  milestones: readonly Milestone[];
  /** The mode of its jobs. */
  mode: PolicyMode;
  capUsd: number;
  firstCapUsd: number;
  /** It is paused at its cap, and nobody has raised the cap since. */
  isAtCap: boolean;
  paused: PlanPaused | null;
  outcome: PlanOutcome | null;
}

export function startedPlan({ planId, milestones, capUsd, mode }: PlanStarted, origin: Job): Plan {
  const progress = { jobs: [], isAtCap: false, paused: null, outcome: null };
  return { planId, origin, milestones, mode, capUsd, firstCapUsd: capUsd, ...progress };
}

/** `job` is the event's job, with the event already applied. Returns the same plan if the event changes nothing. */
export function applyToPlan(before: Plan, { type, payload }: SessionEvent, job: Job | undefined): Plan {
  // The job of a stopped plan may end after the plan has.
  const plan = job ? withLatest(before, job) : before;
  if (plan.outcome) return plan;
  switch (type) {
    case "user.message":
      if (!job || job.part?.planId !== plan.planId) return plan;
      return { ...plan, jobs: [...plan.jobs, { job, milestone: job.part.milestone }] };
    case "plan.edited":
      return edit(plan, payload);
    case "plan.paused":
      return { ...plan, paused: payload, isAtCap: payload.reason === "cap" };
    case "plan.resumed":
      return { ...plan, paused: null, isAtCap: false, mode: payload.mode ?? plan.mode };
    case "plan.completed":
      return { ...plan, paused: null, isAtCap: false, outcome: payload.outcome };
    default:
      return plan;
  }
}

function withLatest(plan: Plan, job: Job): Plan {
  if (job.jobId === plan.planId) return job === plan.origin ? plan : { ...plan, origin: job };
  const index = plan.jobs.findLastIndex((own) => own.job.jobId === job.jobId);
  const own = plan.jobs[index];
  return own && own.job !== job ? { ...plan, jobs: plan.jobs.with(index, { ...own, job }) } : plan;
}

export const isSameMilestone = (a: Milestone | undefined, b: Milestone | undefined) =>
  a?.title === b?.title && a?.outcome === b?.outcome;

function edit(plan: Plan, { milestones, capUsd }: PlanEdited): Plan {
  const isKept = (number: number) => isSameMilestone(plan.milestones[number - 1], milestones[number - 1]);
  const jobs = plan.jobs.map((own) =>
    own.milestone === null || isKept(own.milestone) ? own : { ...own, milestone: null },
  );
  return { ...plan, jobs, milestones, capUsd, isAtCap: plan.isAtCap && capUsd <= plan.capUsd };
}

export const isRunning = (plan: Plan | undefined) => plan !== undefined && !plan.outcome && !plan.paused;

export const titleOfPlan = ({ origin }: Plan) => origin.planTitle ?? origin.objective;

/** Oldest first, without the one that drew it up. */
export const jobsOf = (plan: Plan) => plan.jobs.map(({ job }) => job);

/** Whether the plan still needs that job's work: its milestone has not been rewritten or removed. */
export const stillNeeds = (plan: Plan, { jobId }: Job) =>
  plan.jobs.some(({ job, milestone }) => job.jobId === jobId && (milestone !== null || job.part?.milestone === null));

/** What resuming adds to the cap, if anything. */
export const raiseOnResume = (plan: Plan) => (plan.isAtCap ? plan.firstCapUsd : null);

/** `jobs` are one milestone's, oldest first. */
function stateOf(jobs: readonly Job[]): MilestoneState {
  const job = jobs.at(-1);
  if (!job) return "waiting";
  if (!job.outcome) return "running";
  const hasCompletedATurn = ({ turns }: Job) => turns.some((turn) => turn.ended && !turn.failure);
  const isFoundBuilt = job.outcome === "unverified" && jobs.slice(0, -1).some(hasCompletedATurn);
  return job.outcome === "verified" || isFoundBuilt ? "done" : "failed";
}

export function viewOfPlan(plan: Plan): PlanView {
  const jobs = jobsOf(plan);
  const turns = [plan.origin, ...jobs].flatMap((job) =>
    job.turns.map(({ spend }, index) => ({ spend, isReviewers: job.isReview && index === 0 })),
  );
  return {
    planId: plan.planId,
    objective: plan.origin.objective,
    milestones: plan.milestones.map(({ title, outcome }, index) => {
      const own = plan.jobs.filter(({ milestone }) => milestone === index + 1).map(({ job }) => job);
      return { title, outcome, state: stateOf(own), jobId: own.at(-1)?.jobId ?? null };
    }),
    reviews: jobs.flatMap((job) => job.review ?? []),
    paused: plan.paused,
    outcome: plan.outcome,
    checkpoint: jobs.findLast((job) => job.checkpoint)?.checkpoint ?? null,
    capUsd: plan.capUsd,
    spend: sumSpend(turns.filter((turn) => !turn.isReviewers).map((turn) => turn.spend)),
    reviewSpend: sumSpend(turns.filter((turn) => turn.isReviewers).map((turn) => turn.spend)),
  };
}
