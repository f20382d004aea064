// How a plan's progress and cost are put to a person, wherever they appear.

import type { PlanView, ReviewCompleted, Spend } from "@/api/generated";
import { count, formatExactUsd, formatUsd } from "@/lib/format";
import { sumSpend } from "@/log/spend";

export const countDone = ({ milestones }: PlanView) => milestones.filter(({ state }) => state === "done").length;

/** The first milestone that is not done. Once all are, only the second look is left. */
export function currentMilestone({ milestones }: PlanView) {
  const index = milestones.findIndex(({ state }) => state !== "done");
  const milestone = milestones[index];
  return milestone && { ...milestone, number: index + 1 };
}

export function describeProgress(plan: PlanView): string {
  const [current, total] = [currentMilestone(plan), plan.milestones.length];
  if (plan.paused?.reason === "proposed") return count(total, "milestone");
  return current && !plan.outcome ? `Milestone ${current.number} of ${total}` : `${countDone(plan)} of ${total} built`;
}

export const describeCost = ({ costUsd, assumed }: Spend) => `${assumed ? "about " : ""}${formatUsd(costUsd ?? 0)}`;

export const describeBudget = ({ spend, reviewSpend, capUsd }: PlanView) =>
  `${describeCost(sumSpend([spend, reviewSpend]))} of ${formatExactUsd(capUsd)}`;

export const describeFindings = ({ failedFlows: { length } }: ReviewCompleted) =>
  length === 0 ? "Nothing was sent back for repair." : `It found ${count(length, "thing")} that did not work:`;
