// The twin of events/src/job.rs. Both are held to events/fixtures.

import type {
  Author,
  ChangeKind,
  ChangeRequested,
  CommitSha,
  JobId,
  JobOutcome,
  JobPhase,
  JobView,
  JobWaiting,
  MergeTried,
  Payer,
  PlanPart,
  PolicyMode,
  ReviewCompleted,
  Seq,
  SessionEvent,
  SystemNotice,
} from "@/api/generated";
import { NO_ATTACHMENTS, type Attachments } from "./attachments";
import { sumSpend } from "./spend";
import { applyToTurn, NEW_TURN, ownCommitOf, type Turn } from "./turn";

/** What every job had before `job.started` said so. */
const UNSTATED_MAX_REPAIRS = 3;

export interface Job {
  jobId: JobId;
  author: Author | null;
  /** `null` for a change, which costs nothing. */
  payer: Payer | null;
  objective: string;
  attachments: Attachments;
  /** `null` for a change, which calls no model. */
  model: string | null;
  change: ChangeRequested | null;
  /** It is a build that resolves the conflicts of a pull. */
  resolves: boolean;
  /** What came of merging, in a pull or in a build that resolves one. */
  merge: MergeTried | null;
  mode: PolicyMode;
  plan: string | null;
  /** The name of the plan that it drew up. Its own objective may be only a remark on an earlier draft. */
  planTitle: string | null;
  /** The title of the accepted plan that it carries out. */
  carriesOut: string | null;
  /** It drew up a plan of milestones, which has its id. */
  startedPlan: boolean;
  /** What it does for such a plan. */
  part: PlanPart | null;
  /** The job whose failed turn it carries on. */
  continues: JobId | null;
  /** It is a second look, and its first turn is the reviewer's. */
  isReview: boolean;
  review: ReviewCompleted | null;
  requestKey: string | null;
  askedSeq: Seq;
  endedSeq: Seq | null;
  askedAt: string;
  startedAt: string | null;
  endedAt: string | null;
  /** Whether it ever had to wait behind another job. */
  queued: boolean;
  paused: boolean;
  /** The latest wait, until the job gets further. */
  waiting: JobWaiting | null;
  verifying: boolean;
  cancelRequested: boolean;
  maxRepairs: number;
  /** It was open at the point where this session branched, and so ends there. */
  cutByBranch: boolean;
  /** It ended with its release held back, and the owner has since let that through. */
  servedLater: boolean;
  /** The user's turn, then each repair. */
  turns: readonly Turn[];
  /** The notices that say how the job changed what judges it. */
  caveats: readonly SystemNotice[];
  /** Why its checks could not be run. */
  checksError: string | null;
  checkpoint: CommitSha | null;
  outcome: JobOutcome | null;
}

type Request = Extract<SessionEvent, { type: "user.message" | "change.requested" }>;

type Terms = Pick<Job, "objective" | "attachments" | "model" | "change" | "resolves" | "mode" | "requestKey">;

function termsOf({ type, payload }: Request): Terms {
  if (type === "change.requested")
    return {
      objective: payload.objective,
      attachments: NO_ATTACHMENTS,
      model: null,
      change: payload,
      resolves: false,
      mode: "auto",
      requestKey: null,
    };
  // A log from before there were modes or attachments has none.
  const { text, model, mode, requestKey, images, references } = payload;
  const attachments = { images: images ?? [], references: references ?? [] };
  const resolves = Boolean(payload.merges);
  return { objective: text, attachments, model, change: null, resolves, mode: mode ?? "auto", requestKey };
}

export function askedJob(request: Request): Job {
  const message = request.type === "user.message" ? request.payload : null;
  return {
    jobId: request.payload.jobId,
    author: request.payload.author ?? null,
    payer: message && (message.payer ?? "operator"),
    ...termsOf(request),
    merge: null,
    plan: null,
    planTitle: null,
    carriesOut: null,
    startedPlan: false,
    part: message?.part ?? null,
    continues: message?.continues ?? null,
    isReview: message?.isReview ?? false,
    review: null,
    askedSeq: request.seq,
    endedSeq: null,
    askedAt: request.createdAt,
    startedAt: null,
    endedAt: null,
    queued: false,
    paused: false,
    waiting: null,
    verifying: false,
    cancelRequested: false,
    maxRepairs: UNSTATED_MAX_REPAIRS,
    cutByBranch: false,
    servedLater: false,
    turns: [],
    caveats: [],
    checksError: null,
    checkpoint: null,
    outcome: null,
  };
}

export const isOpen = (job: Job) => job.startedAt !== null && job.outcome === null;
export const isScripted = (model: string | null) => model?.startsWith("demo/") === true;
export const commitsOf = (job: Job) => job.turns.flatMap((turn) => turn.commitSha ?? []);
export const ownCommitsOf = (job: Job) => job.turns.flatMap((turn) => ownCommitOf(turn) ?? []);
export const repairsOf = (job: Job) => Math.max(job.turns.length - 1, 0);

/** The plan of milestones that it drew up or works for. */
export const planIdOf = (job: Job) => (job.startedPlan ? job.jobId : job.part?.planId);

export const titleOf = (job: Job) => (job.carriesOut === null ? job.objective : `Build the plan: ${job.carriesOut}`);

/** A milestone's objective is its title, and then its outcome. */
export const headlineOf = (job: Job) =>
  job.part?.milestone ? `Milestone ${job.part.milestone}: ${job.objective.split("\n")[0]}` : titleOf(job);

/** Whether its objective is a message that a person wrote, and not Siesta's wording of a request. */
export const isOwnWords = (job: Job) =>
  !job.change && !job.part && !job.isReview && !job.resolves && job.continues === null && job.carriesOut === null;

export const wasStopped = (job: Job) =>
  job.outcome === "abandoned" && (job.cancelRequested || job.cutByBranch || job.startedAt === null);

export const isImport = (job: Job) => job.change?.kind === "import";
export const isPublish = (job: Job) => job.change?.kind === "publish";
export const isCheck = (job: Job) => job.change?.kind === "check";
export const isPull = (job: Job) => job.change?.kind === "pull";
export const endedInConflict = (job: Job) => isPull(job) && job.merge?.outcome === "conflicted";
export const isCaveat = ({ code }: SystemNotice) => code === "checks_changed" || code === "tests_corrected";

const REPLACES_FILES: Record<ChangeKind, boolean> = {
  restore: true,
  edit: true,
  import: false,
  publish: false,
  check: false,
  pull: false,
  other: false,
};

/** Whether a change makes the session's files those of the commit that it names. */
export const replacesFiles = (kind: ChangeKind) => REPLACES_FILES[kind] ?? REPLACES_FILES.other;

/** Any other change names a commit that was there before it, which is not its own to undo. */
export const firstCommitToUndo = (job: Job) =>
  !job.change || replacesFiles(job.change.kind) ? ownCommitsOf(job)[0] : undefined;

export function runningTurn(job: Job): Turn | undefined {
  const turn = job.turns.at(-1);
  return turn?.ended ? undefined : turn;
}

/** Whether a model is at work that could still be told something. */
export const canSteer = (job: Job | undefined) =>
  job !== undefined && isOpen(job) && !job.change && !job.cancelRequested && runningTurn(job) !== undefined;

const ENDS_A_WAIT = new Set<SessionEvent["type"]>([
  "model.call",
  "tool.call",
  "turn.started",
  "turn.completed",
  "turn.failed",
  "verification.completed",
  "job.cancel_requested",
  "job.paused",
  "job.completed",
]);

/**
 * Takes an event of this job, and the commit that the log last named before it. Returns the same job if the event
 * changes nothing.
 */
export function applyToJob(before: Job, event: SessionEvent, latestCommit: CommitSha | null): Job {
  const job = before.waiting && ENDS_A_WAIT.has(event.type) ? { ...before, waiting: null } : before;
  switch (event.type) {
    case "job.waiting":
      return job.cancelRequested ? job : { ...job, waiting: event.payload };
    case "job.queued":
      return { ...job, queued: true };
    case "job.started": {
      const { objective, maxRepairs } = event.payload;
      return { ...job, startedAt: event.createdAt, objective, maxRepairs: maxRepairs ?? UNSTATED_MAX_REPAIRS };
    }
    case "message.edited":
      return { ...job, objective: event.payload.text };
    case "merge.tried":
      return { ...job, merge: event.payload };
    case "plan.proposed":
      return { ...job, plan: event.payload.text };
    case "plan.started":
      return event.payload.planId === job.jobId ? { ...job, startedPlan: true } : job;
    case "review.completed":
      return { ...job, review: event.payload };
    case "job.cancel_requested":
      return { ...job, cancelRequested: true };
    case "job.paused":
    case "job.continued":
      return { ...job, paused: event.type === "job.paused" };
    case "job.checkpointed":
      return { ...job, checkpoint: event.payload.commitSha };
    case "job.completed":
      return { ...job, outcome: event.payload.outcome, endedAt: event.createdAt, endedSeq: event.seq };
    case "session.branched":
      return { ...job, cutByBranch: true };
    case "verification.started":
      return { ...job, verifying: true };
    case "turn.started":
      return { ...job, verifying: false, turns: event.turnId ? [...job.turns, NEW_TURN] : job.turns };
    case "turn.completed": {
      const { commitSha } = event.payload;
      // A check can name the template's commit, which the log has not named before.
      const reusesCommit = commitSha !== null && (commitSha === latestCommit || isCheck(job));
      return changeLastTurn(job, (turn) => ({ ...applyToTurn(turn, event), reusesCommit }));
    }
    case "system.notice": {
      const notice = event.payload;
      if (notice.code === "checks_errored") return { ...job, checksError: notice.text };
      const isNew = isCaveat(notice) && !job.caveats.some(({ text }) => text === notice.text);
      return isNew ? { ...job, caveats: [...job.caveats, notice] } : job;
    }
    default:
      return changeLastTurn(job, (turn) => applyToTurn(turn, event));
  }
}

function changeLastTurn(job: Job, change: (turn: Turn) => Turn): Job {
  const turn = job.turns.at(-1);
  const next = turn && change(turn);
  return next && next !== turn ? { ...job, turns: job.turns.with(-1, next) } : job;
}

/** A command's, or after the turn has ended, that of its checks. */
export const openApprovalOf = (job: Job) => job.turns.at(-1)?.openApproval ?? null;

export function phaseOf(job: Job): JobPhase {
  if (job.outcome) return "ended";
  if (job.startedAt === null) return "queued";
  if (job.paused) return "paused";
  if (job.verifying) return "verifying";
  return repairsOf(job) > 0 ? "repairing" : "working";
}

export function viewOf(job: Job): JobView {
  const spends = job.turns.map((turn) => turn.spend);
  return {
    jobId: job.jobId,
    objective: job.objective,
    model: job.model,
    change: job.change?.kind ?? null,
    mode: job.mode,
    approval: openApprovalOf(job),
    plan: job.plan,
    part: job.part,
    continues: job.continues,
    isReview: job.isReview,
    review: job.review,
    phase: phaseOf(job),
    waiting: job.waiting,
    repairs: repairsOf(job),
    cancelRequested: job.cancelRequested,
    outcome: job.outcome,
    failure: job.turns.at(-1)?.failure?.reason ?? null,
    commits: commitsOf(job),
    checkpoint: job.checkpoint,
    checks: job.turns.findLast((turn) => turn.checks)?.checks ?? [],
    spend: sumSpend(spends.slice(0, 1)),
    repairSpend: sumSpend(spends.slice(1)),
  };
}
