// The part of events/src/turn.rs that a person is shown.

import type {
  ApprovalRequested,
  CheckResult,
  CommitSha,
  ModelCall,
  ModelError,
  SessionEvent,
  Spend,
  TurnFailed,
} from "@/api/generated";
import { NO_SPEND, spendOf, sumSpend } from "./spend";

export interface Turn {
  spend: Spend;
  openCall: ModelCall | null;
  /** That of its latest call, which may be a fallback and not the job's. */
  model: string | null;
  /** Why its latest call failed. */
  modelError: ModelError | null;
  openApproval: ApprovalRequested | null;
  ended: boolean;
  commitSha: CommitSha | null;
  /** Its commit was there before it, and is named only so that it gets checked. */
  reusesCommit: boolean;
  failure: TurnFailed | null;
  checks: CheckResult[] | null;
}

export const NEW_TURN: Turn = {
  spend: NO_SPEND,
  openCall: null,
  model: null,
  modelError: null,
  openApproval: null,
  ended: false,
  commitSha: null,
  reusesCommit: false,
  failure: null,
  checks: null,
};

export const ownCommitOf = (turn: Turn) => (turn.reusesCommit ? null : turn.commitSha);

/** Returns the same turn if the event changes nothing. */
export function applyToTurn(turn: Turn, { type, payload }: SessionEvent): Turn {
  switch (type) {
    case "model.call":
      return { ...turn, openCall: payload, model: payload.model, modelError: null };
    case "model.result":
      return { ...settleCall(turn, spendOf(payload)), modelError: payload.error };
    case "effect.indeterminate":
      return payload.kind === "model" && turn.openCall ? settleCall(turn, estimate(turn.openCall)) : turn;
    case "approval.requested":
      return { ...turn, openApproval: payload };
    case "approval.answered":
      return { ...turn, openApproval: null };
    case "turn.completed":
      return { ...turn, ended: true, commitSha: payload.commitSha };
    case "turn.failed":
      return { ...turn, ended: true, failure: payload };
    case "verification.completed":
      return { ...turn, checks: payload.checks };
    default:
      return turn;
  }
}

const settleCall = (turn: Turn, spent: Spend): Turn => ({
  ...turn,
  openCall: null,
  spend: sumSpend([turn.spend, spent]),
});

export const estimate = (call: ModelCall): Spend =>
  spendOf({
    usage: { ...NO_SPEND.usage, inputTokens: call.estimatedTokens },
    costUsd: call.estimatedCostUsd,
    costSource: call.costSource,
  });
