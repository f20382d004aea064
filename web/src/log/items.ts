// What the transcript is made of. An item is replaced, never changed, so a row can be memoised on it.

import type * as Wire from "@/api/generated";
import type { Attachments } from "./attachments";
import type { Job } from "./job";

export interface UserItem {
  kind: "user";
  text: string;
  state: "sending" | "sent" | "steered" | "cancelled";
  /** It steered a plan, and so every later job of it. */
  toPlan?: boolean;
  attachments?: Attachments;
  mode?: Wire.PolicyMode;
  author?: Wire.Author | null;
  payer?: Wire.Payer | null;
  /** Where a branch that leaves this message out begins: the end of the job before it. */
  boundary?: Wire.Seq;
}

export interface ReplyItem {
  kind: "reply";
  text: string;
  thinking: string;
  scripted: boolean;
  state: "streaming" | "whole" | "broken" | "lost";
  error: Wire.ModelError | null;
  /** No plan came of its block of milestones, so no card stands in for that. */
  showsBlock?: boolean;
}

export interface ToolItem {
  kind: "tool";
  toolName: string;
  input: Wire.JsonValue;
  streamed: string;
  changes: readonly Wire.FileDiff[];
  result: Wire.ToolResult | null;
  indeterminate: boolean;
  /** It was never run: its approval was not given, its mode forbade it, or its turn ended first. */
  declined: boolean;
  /** Its job was stopped while it ran. */
  stopped: boolean;
}

export interface VerificationItem {
  kind: "verification";
  state: "running" | "completed" | "unfinished";
  checks: readonly Wire.CheckResult[];
}

export type ItemBody =
  | UserItem
  | ReplyItem
  | ToolItem
  | VerificationItem
  | { kind: "changes"; changes: readonly Wire.FileDiff[]; byOwner: boolean }
  | { kind: "change"; change: Wire.ChangeRequested; cancelled: boolean }
  | { kind: "approval"; request: Wire.ApprovalRequested; answer: Wire.ApprovalAnswered | null }
  | { kind: "plan"; jobId: Wire.JobId; text: string; state: "open" | "accepted" | "replaced"; hasMilestones: boolean }
  | { kind: "milestones"; planId: Wire.JobId }
  | { kind: "part"; job: Job; part: Wire.PlanPart; milestone: Wire.Milestone | null }
  | { kind: "planChange"; change: "edited" | "resumed" | "started" | "paused"; paused?: Wire.PlanPaused }
  | { kind: "planEnding"; planId: Wire.JobId }
  | { kind: "request"; request: "continue" | "review"; author: Wire.Author | null; cancelled: boolean }
  | { kind: "acceptance"; job: Job; cancelled: boolean }
  | { kind: "review"; review: Wire.ReviewCompleted }
  | { kind: "unshelved" }
  | { kind: "compaction"; state: "running" | "done" | "failed"; turns: number; summary: string }
  | { kind: "memory"; memory: Wire.MemoryChanged }
  | { kind: "policy"; policy: Wire.ProjectPolicy }
  | { kind: "branch"; branch: Wire.SessionBranched }
  | { kind: "published"; url: string; commitSha: Wire.CommitSha }
  | { kind: "unpublished" }
  | { kind: "env"; names: readonly string[] }
  | { kind: "push"; push: Wire.Pushed }
  | { kind: "commit"; commitSha: Wire.CommitSha; reused: boolean; imported: boolean }
  | { kind: "repair"; number: number; maxRepairs: number; brief: string | null }
  | { kind: "failure"; failure: Wire.TurnFailed; job: Job }
  | { kind: "shelf"; shelfSha: Wire.CommitSha }
  | { kind: "pause"; settled: boolean; blockedBy: Wire.SystemNotice | null }
  | { kind: "notice"; notice: Wire.SystemNotice }
  | { kind: "ending"; job: Job };

export type Item = ItemBody & {
  key: string;
  /** The latest event that gave it something to read. */
  seq: Wire.Seq;
};

export type ItemOf<Kind extends Item["kind"]> = Extract<Item, { kind: Kind }>;

/** The server begins the result of a call that it did not run with these words. */
export const wasNotRun = ({ ok, output }: Wire.ToolResult) => !ok && output.startsWith("Not run:");

/** Shared by a message on its way and the same message in the log. */
export const messageKey = (requestKey: string) => `message:${requestKey}`;
