// One line for each event or step of the inspector.

import type { SessionEvent, Spend } from "@/api/generated";
import { count, formatExactUsd, formatTokens, shortSha } from "@/lib/format";
import { wasNotRun } from "@/log/items";
import { spendOf } from "@/log/spend";
import type { Step } from "@/log/timeline";
import { estimate } from "@/log/turn";
import { describeTool } from "../transcript/tools";
import { isBar } from "@/project/checks";

const LONGEST_GIST = 200;

export const gistOf = (event: SessionEvent) => wordsOf(event).slice(0, LONGEST_GIST);

function wordsOf({ type, payload }: SessionEvent): string {
  switch (type) {
    case "model.call":
      return payload.compaction ? `${payload.model}, to summarize` : payload.model;
    case "model.result":
      return payload.error?.message ?? (payload.text || count(payload.toolCalls.length, "tool call"));
    case "tool.call":
      return `${payload.toolName} ${describeTool(payload.toolName, payload.input).subject}`;
    case "verification.completed":
      return payload.checks.map(({ name, outcome }) => `${name} ${outcome}`).join(", ");
    case "turn.started":
      return payload.source === "verification" ? "a repair" : "";
    case "turn.completed":
    case "job.checkpointed":
    case "session.branched":
      return payload.commitSha ? shortSha(payload.commitSha) : "no commit";
    case "site.published":
      return `${shortSha(payload.commitSha)} at ${payload.url}`;
    case "session.pushed":
      return `${shortSha(payload.commitSha)} to ${payload.branch} of ${payload.url}`;
    case "merge.tried":
      return [payload.outcome, ...payload.conflicts].join(" ");
    case "env.changed":
      return payload.names.join(", ");
    case "context.configured":
      return `${payload.settings.model}, ${count(payload.tools.length, "tool")}`;
    default:
      return firstWords(payload);
  }
}

const TELLING_KEYS = [
  "text",
  "objective",
  "message",
  "command",
  "decision",
  "outcome",
  "reason",
  "path",
  "summary",
  "output",
  "chunk",
  "mode",
  "effectId",
];

/** Also serves the types of a later version. */
function firstWords(payload: unknown): string {
  const fields = (payload ?? {}) as Record<string, unknown>;
  return TELLING_KEYS.map((key) => fields[key]).find((value) => typeof value === "string") ?? "";
}

export function troubleIn({ event, outcome = event, stopped }: Step): string | null {
  switch (outcome.type) {
    case "model.result":
    case "tool.result":
      if (outcome.payload.ok) return null;
      if (outcome.type === "tool.result" && wasNotRun(outcome.payload)) return "Not run";
      return stopped ? "Stopped" : "Failed";
    case "verification.completed":
      return outcome.payload.checks.some(isBar) ? "Failed" : null;
    case "effect.indeterminate":
      return "Lost";
    default:
      return null;
  }
}

export function spendIn({ event, outcome = event }: Step): Spend | null {
  if (outcome.type === "model.result") return spendOf(outcome.payload);
  return event.type === "model.call" && outcome.type === "effect.indeterminate" ? estimate(event.payload) : null;
}

export function describeSpend({ usage, costUsd, assumed }: Spend): string {
  const input = `${formatTokens(usage.inputTokens)} in (${formatTokens(usage.cacheReadTokens)} cached)`;
  const cost = costUsd === null ? "cost unknown" : formatExactUsd(costUsd);
  return `${input} · ${formatTokens(usage.outputTokens)} out · ${cost}${assumed ? " assumed" : ""}`;
}

export const millisecondsIn = ({ event, outcome }: Step) =>
  outcome ? Date.parse(outcome.createdAt) - Date.parse(event.createdAt) : null;
