import type { Me } from "@/api/generated";
import { formatUsd } from "@/lib/format";

export function describeAllowance({ allowanceUsd, allowanceSpentUsd }: Pick<Me, "allowanceUsd" | "allowanceSpentUsd">) {
  if (allowanceUsd === null) return `${formatUsd(allowanceSpentUsd)} spent this month, with no limit`;
  // The last call may go over.
  const left = Math.max(allowanceUsd - allowanceSpentUsd, 0);
  return `${formatUsd(left)} of ${formatUsd(allowanceUsd)} left this month`;
}
