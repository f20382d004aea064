import type { CommitSha, PlanPause } from "@/api/generated";
import { isOpen, ownCommitsOf } from "@/log/job";
import type { Log } from "@/log/log";
import { jobsOf, viewOfPlan, type Plan } from "@/log/plan";
import { nameOf } from "@/project/roles";
import { RestoreButton } from "../RestoreButton";
import { useIsAtLeast } from "../roles";
import { useProject } from "../session";
import { useLatestPlan, useWorkspace } from "../store";
import { useMayDirect } from "./actions";
import { EditButton, ResumeButton, StopButton } from "./PlanButtons";
import { RunsInMode } from "./RunsInMode";

const TITLES: Record<PlanPause, string> = {
  proposed: "Shall Siesta build this plan?",
  owner: "The plan waits for your word",
  failed: "The plan needs you",
  unchanged: "The plan needs you",
  cap: "The plan has reached its spending cap",
  blocked: "The plan cannot go on",
  other: "The plan needs you",
};

/** Where to go back to, if the preview shows work of the plan's that never passed its checks. */
function wayBack({ jobs, latestCommit, latestCheckpoint }: Log, plan: Plan): CommitSha | null {
  if (latestCommit === null || latestCommit === latestCheckpoint || jobs.unfinished().length > 0) return null;
  const isPlans = jobsOf(plan).some((job) => ownCommitsOf(job).includes(latestCommit));
  return isPlans ? (viewOfPlan(plan).checkpoint ?? latestCheckpoint) : null;
}

/** It stands by the composer, and not in the transcript, because it outlasts whatever else is asked meanwhile. */
export function PlanQuestion() {
  const plan = useLatestPlan();
  const project = useProject();
  const [mayDirect, isEditor] = [useMayDirect(plan), useIsAtLeast("editor")];
  const checkpoint = useWorkspace(({ log }) => (plan?.paused ? wayBack(log, plan) : null));
  if (!plan?.paused) return null;
  const { reason, text } = plan.paused;
  const isFinishing = jobsOf(plan).some((job) => isOpen(job) && !job.cancelRequested);
  const { author } = plan.origin;

  return (
    <section aria-label="Paused plan" className="space-y-2 rounded-xl bg-warn-wash p-3 text-small">
      <div tabIndex={0} className="max-h-[22dvh] space-y-0.5 overflow-y-auto wrap-anywhere">
        <h2 className="text-sm font-semibold text-warn">{TITLES[reason] ?? TITLES.other}</h2>
        <p className="whitespace-pre-wrap">{text}</p>
        {reason === "proposed" && (
          <p>
            <RunsInMode mode={plan.mode} />
          </p>
        )}
        {isFinishing && <p>The work that has begun is being finished first.</p>}
        {checkpoint && <p>The preview shows work that has not passed its checks.</p>}
        {isEditor && !mayDirect && project && (
          <p>{nameOf(author ? author.email : project.ownerEmail)} asked for it, and only they can let it go on.</p>
        )}
      </div>
      <div className="flex flex-wrap gap-2 empty:hidden">
        <ResumeButton plan={plan} />
        <EditButton plan={plan} />
        <StopButton plan={plan} />
        {checkpoint && <RestoreButton commit={checkpoint}>Back to the last checkpoint</RestoreButton>}
      </div>
    </section>
  );
}
