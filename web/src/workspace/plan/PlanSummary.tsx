// What came of a plan, for its ending and for someone who comes back.

import { Check } from "lucide-react";
import type { ReactNode } from "react";
import type { PlanView } from "@/api/generated";
import { formatExactUsd } from "@/lib/format";
import { jobsOf, viewOfPlan, type Plan } from "@/log/plan";
import { describeCost } from "@/project/planWords";
import { Markdown } from "@/ui/Markdown";
import { Findings } from "../review/Findings";
import { useIsAtLeast } from "../roles";
import { useWorkspace } from "../store";
import { RowDisclosure } from "../transcript/RowDisclosure";

interface Props {
  plan: Plan;
  /** What its fold is remembered by. */
  id: string;
  /** What stands behind the list of what was built. */
  evidence?: ReactNode;
}

export function PlanSummary({ plan, id, evidence }: Props) {
  const view = viewOfPlan(plan);
  const built = view.milestones.filter(({ state }) => state === "done");
  const left = view.milestones.filter(({ state }) => state !== "done");
  return (
    <div className="space-y-3 text-small wrap-anywhere">
      {built.length > 0 && (
        <Part title="What you can now do">
          <ul className="space-y-1">
            {built.map(({ title, outcome }, index) => (
              <li key={index} className="flex gap-2">
                <Check className="mt-0.5 text-good" />
                <span className="line-clamp-3 min-w-0">{outcome || title}</span>
              </li>
            ))}
          </ul>
        </Part>
      )}
      {evidence}
      {left.length > 0 && (
        <Part title={plan.outcome ? "Not built" : "Still to build"}>
          <p>{left.map(({ title }) => title).join(" · ")}</p>
        </Part>
      )}
      <SecondLook plan={plan} id={id} />
      <Part title="Cost">
        <p className="tabular-nums">{describeCosts(view)}</p>
      </Part>
      <WhatNext plan={plan} />
    </div>
  );
}

function Part({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div className="space-y-1">
      <h3 className="text-xs font-medium text-muted">{title}</h3>
      {children}
    </div>
  );
}

function SecondLook({ plan, id }: { plan: Plan; id: string }) {
  const jobs = jobsOf(plan);
  const reviews = jobs.flatMap((job) => job.review ?? []);
  const last = reviews.at(-1);
  if (!last) return null;
  const failedFlows = [...new Set(reviews.flatMap((review) => review.failedFlows))];
  // A checkpoint runs every flow, so one that is later than the last finding has mended them all.
  const lastFinding = jobs.findLastIndex(({ review }) => review?.failedFlows.length);
  const isMended = failedFlows.length > 0 && jobs.slice(lastFinding).some((job) => job.checkpoint);
  return (
    <Part title="The second look">
      <Findings review={{ ...last, failedFlows }} mended={isMended} />
      {last.report.trim() && (
        <RowDisclosure id={`report:${id}`} summary="Read its report">
          <Markdown text={last.report} />
        </RowDisclosure>
      )}
    </Part>
  );
}

function describeCosts({ spend, reviewSpend, capUsd }: PlanView): string {
  const review = reviewSpend.costUsd === null ? "" : `, and the second look ${describeCost(reviewSpend)}`;
  return `The work cost ${describeCost(spend)}${review}. The cap is ${formatExactUsd(capUsd)}.`;
}

/** Advice holds only while the plan stands as it did, and nothing else has been asked since it ended. */
function WhatNext({ plan }: { plan: Plan }) {
  const isEditor = useIsAtLeast("editor");
  const holds = useWorkspace(({ log }) => {
    const now = log.plans.latest();
    if (now?.planId !== plan.planId || now.paused !== plan.paused || now.outcome !== plan.outcome) return false;
    return !plan.outcome || log.jobs.current()?.jobId === (jobsOf(now).at(-1) ?? now.origin).jobId;
  });
  if (!holds || !isEditor) return null;
  return (
    <Part title="What next">
      <p>{advise(plan)}</p>
    </Part>
  );
}

function advise({ outcome, paused }: Plan): string {
  if (outcome === "verified") return "Try the app in the preview. Then ask for changes, or publish it.";
  if (outcome) return "Look at the app in the preview, and ask for whatever it still needs.";
  return paused ? "The plan waits for an answer, under this chat." : "Nothing for now. The plan goes on by itself.";
}
