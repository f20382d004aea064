import type { Spend } from "@/api/generated";

export const NO_SPEND: Spend = {
  usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
  costUsd: null,
};

function add(a: Spend, b: Spend): Spend {
  return {
    usage: {
      inputTokens: a.usage.inputTokens + b.usage.inputTokens,
      outputTokens: a.usage.outputTokens + b.usage.outputTokens,
      cacheReadTokens: a.usage.cacheReadTokens + b.usage.cacheReadTokens,
      cacheWriteTokens: a.usage.cacheWriteTokens + b.usage.cacheWriteTokens,
    },
    costUsd: b.costUsd === null ? a.costUsd : (a.costUsd ?? 0) + b.costUsd,
  };
}

/** The cost is the sum of those that are known, and `null` if none is. */
export const sumSpend = (spends: readonly Spend[]) => spends.reduce(add, NO_SPEND);
