import type { CostSource, Spend, Usage } from "@/api/generated";

export const NO_SPEND: Spend = {
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  costUsd: null,
};

export function spendOf(call: { usage: Usage; costUsd: number | null; costSource?: CostSource | null }): Spend {
  const { usage, costUsd, costSource } = call;
  const assumed = costSource === "assumed" && usage.inputTokens + usage.outputTokens > 0;
  return { usage, costUsd, ...(assumed && { assumed }) };
}

function add(a: Spend, b: Spend): Spend {
  return {
    usage: {
      inputTokens: a.usage.inputTokens + b.usage.inputTokens,
      outputTokens: a.usage.outputTokens + b.usage.outputTokens,
      cacheReadTokens: a.usage.cacheReadTokens + b.usage.cacheReadTokens,
      cacheWriteTokens: a.usage.cacheWriteTokens + b.usage.cacheWriteTokens,
    },
    costUsd: b.costUsd === null ? a.costUsd : (a.costUsd ?? 0) + b.costUsd,
    ...((a.assumed || b.assumed) && { assumed: true }),
  };
}

/** The cost is the sum of those that are known, and `null` if none is. */
export const sumSpend = (spends: readonly Spend[]) => spends.reduce(add, NO_SPEND);
