// Why a job failed and what to do about it, for a person who is no programmer.

import type { FailureReason } from "@/api/generated";
import { endedInConflict, isPublish, wasStopped, type Job } from "@/log/job";
import { endedUnchecked } from "@/log/verdict";

export interface FailureWords {
  title: string;
  advice: string;
  /** What to open the model's settings for. */
  remedy?: "key" | "model";
}

const WORDS: Record<FailureReason, FailureWords> = {
  refusal: { title: "The model declined", advice: "Put it another way, or choose another model.", remedy: "model" },
  // The server's message names the limit, and who can raise it.
  budget_exceeded: { title: "The job reached a limit", advice: "Nothing more is spent until you choose to go on." },
  plan_cap_reached: {
    title: "The turn stopped at the plan’s cap",
    advice: "Nothing more is spent until you allow it.",
  },
  access_ended: {
    title: "The job may no longer run",
    advice: "Ask the project’s owner or an admin to give the access back.",
  },
  cancelled: { title: "You stopped this turn", advice: "The code is as it was at the last commit." },
  sandbox_unavailable: {
    title: "The sandbox was unavailable",
    advice: "Try again. If it keeps happening, run “siesta doctor”.",
  },
  model_unavailable: {
    title: "The model was unavailable",
    advice: "Try again, or choose another model.",
    remedy: "model",
  },
  merge_refused: { title: "The merge was not made", advice: "The code is as it was at the last commit." },
  internal: { title: "Something went wrong in Siesta", advice: "Try again. The server’s output has the details." },
  other: { title: "The turn failed", advice: "Try again." },
};

const UNPUBLISHED: FailureWords = { title: "Publishing failed", advice: "Visitors see what they saw before." };
const KEY_REFUSED: FailureWords = {
  title: "The model’s key was refused",
  advice: "Replace the key, or choose another model.",
  remedy: "key",
};

/** The log gives a refused key no kind of its own, but its message has the provider's status. */
const KEY_STATUS = /\(40[13]\)/;

/** `null` unless the job's last turn failed. */
export function describeFailure(job: Job): FailureWords | null {
  const turn = job.turns.at(-1);
  if (!turn?.failure) return null;
  const { failure, modelError } = turn;
  if (isPublish(job) && failure.reason !== "cancelled") return UNPUBLISHED;
  const isKeyRefused = modelError?.kind === "rejected" && KEY_STATUS.test(modelError.message);
  if (failure.reason === "model_unavailable" && isKeyRefused) return KEY_REFUSED;
  return WORDS[failure.reason] ?? WORDS.other;
}

/** What lies behind a bad ending, and what to do next. `null` if nothing went wrong. */
export function describeSetback(job: Job): { cause: string | null; next: string } | null {
  if (job.outcome === "exhausted")
    return { cause: null, next: "Ask for a different fix, or go back to a version that worked." };
  if (job.outcome !== "abandoned" || wasStopped(job) || job.servedLater || endedInConflict(job)) return null;
  const words = describeFailure(job);
  if (words) return { cause: job.turns.at(-1)?.failure?.message ?? null, next: words.advice };
  return { cause: job.checksError, next: endedUnchecked(job) ? "Choose “Check again”, which is free." : "Try again." };
}
