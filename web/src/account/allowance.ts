import type { Me } from "@/api/generated";
import { formatUsd } from "@/lib/format";

const HALF_A_CENT = 0.005;

export function describeAllowance({ allowanceUsd, allowanceSpentUsd }: Pick<Me, "allowanceUsd" | "allowanceSpentUsd">) {
  if (allowanceUsd === null) return `${formatUsd(allowanceSpentUsd)} spent this month, with no limit`;
  const allowance = formatUsd(allowanceUsd);
  // A call can cost more than its estimate, and an allowance can be lowered.
  if (allowanceSpentUsd - allowanceUsd >= HALF_A_CENT)
    return `${formatUsd(allowanceSpentUsd)} spent this month, ${formatUsd(allowanceSpentUsd - allowanceUsd)} over the ${allowance} allowed`;
  return `${formatUsd(Math.max(allowanceUsd - allowanceSpentUsd, 0))} of ${allowance} left this month`;
}
