// What the transcript is made of. An item is replaced, never changed, so a row can be memoised on it.

import type * as Wire from "@/api/generated";
import type { Job } from "./job";

export interface UserItem {
  kind: "user";
  text: string;
  state: "sending" | "sent" | "cancelled";
}

export interface ReplyItem {
  kind: "reply";
  text: string;
  thinking: string;
  scripted: boolean;
  state: "streaming" | "whole" | "broken" | "lost";
  error: Wire.ModelError | null;
}

export interface ToolItem {
  kind: "tool";
  toolName: string;
  input: Wire.JsonValue;
  streamed: string;
  changes: readonly Wire.FileDiff[];
  result: Wire.ToolResult | null;
  indeterminate: boolean;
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
  | { kind: "changes"; changes: readonly Wire.FileDiff[] }
  | { kind: "commit"; commitSha: Wire.CommitSha }
  | { kind: "repair"; number: number; brief: string | null }
  | { kind: "failure"; failure: Wire.TurnFailed; job: Job }
  | { kind: "pause"; reason: Wire.PauseReason; settled: boolean }
  | { kind: "notice"; notice: Wire.SystemNotice }
  | { kind: "ending"; job: Job };

export type Item = ItemBody & {
  key: string;
  /** The latest event that gave it something to read. */
  seq: Wire.Seq;
};

export type ItemOf<Kind extends Item["kind"]> = Extract<Item, { kind: Kind }>;

/** Shared by a message on its way and the same message in the log. */
export const messageKey = (requestKey: string) => `message:${requestKey}`;
