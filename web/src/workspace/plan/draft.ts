// A plan as it is being edited.

import { v4 as uuid } from "uuid";
import type { MilestoneView, PlanChanges, PlanView } from "@/api/generated";
import { isSameMilestone } from "@/log/plan";
import { parseCap } from "@/project/caps";

export interface DraftMilestone extends Omit<MilestoneView, "jobId"> {
  key: string;
}

export interface Draft {
  /** The plan as it was when the editing began. */
  base: PlanView;
  milestones: readonly DraftMilestone[];
  cap: string;
}

export const isLocked = (milestone: Pick<MilestoneView, "state"> | undefined) =>
  milestone?.state === "done" || milestone?.state === "running";

export const blankMilestone = (): DraftMilestone => ({ key: uuid(), title: "", outcome: "", state: "waiting" });

export const draftOf = (base: PlanView): Draft => ({
  base,
  milestones: base.milestones.map(({ title, outcome, state }) => ({ key: uuid(), title, outcome, state })),
  cap: String(base.capUsd),
});

/** Only what differs, so that another tab's change to the rest stands. `null` if the cap is not an amount. */
export function changesIn({ base, milestones: drafted, cap }: Draft): PlanChanges | null {
  const capUsd = cap === String(base.capUsd) ? base.capUsd : parseCap(cap);
  if (!capUsd) return null;
  const milestones = drafted.map(({ title, outcome }) => ({ title: title.trim(), outcome: outcome.trim() }));
  const isSameList =
    milestones.length === base.milestones.length &&
    milestones.every((milestone, index) => isSameMilestone(milestone, base.milestones[index]));
  return { ...(!isSameList && { milestones }), ...(capUsd !== base.capUsd && { capUsd }) };
}
