// The rows of a plan of milestones.

import { ListChecks, Pause, Pencil, Play } from "lucide-react";
import type { JobId } from "@/api/generated";
import { count, formatExactUsd } from "@/lib/format";
import type { ItemOf } from "@/log/items";
import { stillNeeds, viewOfPlan } from "@/log/plan";
import { MilestoneList } from "../plan/MilestoneList";
import { PlanSummary } from "../plan/PlanSummary";
import { useWorkspace } from "../store";
import { Line } from "./Line";

const CARD = "space-y-3 rounded-xl border bg-card p-3.5 shadow-rest";

const usePlan = (planId: JobId) => useWorkspace(({ log }) => log.plans.get(planId));

export function PlanCard({ item: { planId } }: { item: ItemOf<"milestones"> }) {
  const plan = usePlan(planId);
  if (!plan) return null;
  const { milestones, capUsd } = viewOfPlan(plan);
  return (
    <div className="py-2">
      <article aria-label="Plan" className={CARD}>
        <h2 className="flex items-center gap-2 font-semibold">
          <ListChecks className="text-muted" />A plan in {count(milestones.length, "milestone")}
        </h2>
        <MilestoneList milestones={milestones} />
        <p className="border-t pt-2.5 text-small text-muted">
          Each is built and checked in turn, and then the app gets a second look. Spending cap: {formatExactUsd(capUsd)}
          .
        </p>
      </article>
    </div>
  );
}

const LOOKING = { title: "A second look", outcome: "The model tries the whole app afresh." };
const MENDING = { title: "Mending what the second look found", outcome: "" };

export function PartHeading({ item: { job, part, milestone } }: { item: ItemOf<"part"> }) {
  // A milestone that has since been rewritten is not one of the plan's present number.
  const total = useWorkspace(({ log }) => {
    const plan = log.plans.get(part.planId);
    return plan && stillNeeds(plan, job) ? plan.milestones.length : null;
  });
  let place = (part.reviewRound ?? 1) > 1 ? "After the repairs" : "To finish";
  if (part.milestone !== null) place = `Milestone ${part.milestone}${total ? ` of ${total}` : ""}`;
  const { title, outcome } = milestone ?? (job.isReview ? LOOKING : MENDING);
  return (
    <div className="pt-4 pb-1">
      <hgroup className="border-t pt-3 wrap-anywhere">
        <p className="text-xs font-medium text-shade">
          {place}
          {job.continues && ", continued"}
        </p>
        <h2 className="heading text-lg">{title}</h2>
        {outcome !== title && <p className="text-small text-muted">{outcome}</p>}
      </hgroup>
    </div>
  );
}

const CHANGES = {
  edited: { icon: <Pencil />, words: "The plan was changed." },
  started: { icon: <Play />, words: "The plan was started." },
  resumed: { icon: <Play />, words: "The plan was resumed." },
  paused: { icon: <Pause />, words: "The plan was paused." },
};

export function PlanChange({ item: { change, paused } }: { item: ItemOf<"planChange"> }) {
  // While the pause lasts, the question by the composer gives its reason.
  const isAsking = useWorkspace(({ log }) => log.plans.open()?.paused === paused);
  const { icon, words } = CHANGES[change];
  return (
    <Line icon={icon}>
      {words} {paused?.reason !== "owner" && !isAsking && paused?.text}
    </Line>
  );
}

export function PlanEnding({ item: { planId, key } }: { item: ItemOf<"planEnding"> }) {
  const plan = usePlan(planId);
  if (!plan) return null;
  return (
    <div className="py-2">
      <article aria-label="Plan ending" className={CARD}>
        <h2 className="heading text-lg">
          {plan.outcome === "verified" ? "The plan is built" : "The plan was stopped"}
        </h2>
        <PlanSummary plan={plan} id={key} />
      </article>
    </div>
  );
}
