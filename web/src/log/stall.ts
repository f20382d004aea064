// How long the open job has been getting nowhere. It is apart from the job, because every streamed word changes it.

import type { ModelErrorKind, SessionEvent } from "@/api/generated";

export interface Stall {
  /** When the open call began, or last sent something that is logged. */
  quietSince: string | null;
  /** When the first of a run of failed tries began. */
  failingSince: string | null;
  failedCalls: number;
}

export const NO_STALL: Stall = { quietSince: null, failingSince: null, failedCalls: 0 };

const PROVIDER_FAULTS = new Set<ModelErrorKind | undefined>(["unavailable", "unreachable", "transient"]);

export function applyToStall(stall: Stall, { type, payload, createdAt }: SessionEvent): Stall {
  switch (type) {
    case "model.call":
    case "agent.message":
    case "agent.thinking":
      return { ...stall, quietSince: createdAt };
    case "model.result": {
      if (!PROVIDER_FAULTS.has(payload.error?.kind)) return NO_STALL;
      const failingSince = stall.failingSince ?? stall.quietSince ?? createdAt;
      return { quietSince: null, failingSince, failedCalls: stall.failedCalls + 1 };
    }
    case "job.waiting":
      return { ...stall, quietSince: null, failingSince: stall.failingSince ?? createdAt };
    case "effect.indeterminate":
    case "tool.call":
    case "tool.result":
    case "turn.started":
    case "turn.completed":
    case "turn.failed":
    case "verification.completed":
    case "job.started":
    case "job.paused":
      return NO_STALL;
    default:
      return stall;
  }
}
