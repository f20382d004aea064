// The inspector's fold: one job as the steps that it took.

import type { Seq, SessionEvent } from "@/api/generated";
import type { Job } from "./job";
import type { Log } from "./log";

/** A claim and what came of it, or one event on its own. */
export interface Step {
  event: SessionEvent;
  outcome?: SessionEvent;
  /** Its outcome came after its job was told to stop. */
  stopped?: boolean;
}

/** Their results hold them whole. */
const STREAMED = new Set(["agent.message", "agent.thinking", "command.output"]);
const VERIFICATION = "verification";

function claimIn({ type, payload }: SessionEvent): string | undefined {
  switch (type) {
    case "model.call":
      return payload.callId;
    case "tool.call":
      return payload.toolCallId;
    case "verification.started":
      return VERIFICATION;
  }
}

function settledBy({ type, payload }: SessionEvent): string | undefined {
  switch (type) {
    case "model.result":
      return payload.callId;
    case "tool.result":
      return payload.toolCallId;
    case "effect.indeterminate":
      return payload.kind === "model" ? payload.effectId : undefined;
    case "verification.completed":
      return VERIFICATION;
  }
}

export function timelineOf(log: Log, job: Job, through: Seq = job.endedSeq ?? log.head): Step[] {
  const steps: Step[] = [];
  const claims = new Map<string | undefined, Step>();
  let started = false;
  let stopping = false;

  for (const event of log.after(job.askedSeq - 1, through)) {
    const named = (event.payload as { jobId?: string } | null)?.jobId;
    const isOurs = named ? named === job.jobId : started;
    if (!isOurs || STREAMED.has(event.type)) continue;
    started ||= event.type === "job.started";
    stopping ||= event.type === "job.cancel_requested";

    const claimed = claims.get(settledBy(event));
    if (claimed) {
      claimed.outcome = event;
      if (stopping) claimed.stopped = true;
      continue;
    }
    const [step, claim] = [{ event }, claimIn(event)];
    steps.push(step);
    if (claim) claims.set(claim, step);
  }
  return steps;
}
