import { useMutation } from "@tanstack/react-query";
import { Check, ClipboardList } from "lucide-react";
import type { JobId } from "@/api/generated";
import { api } from "@/api/routes";
import type { ItemOf } from "@/log/items";
import { withoutMilestoneBlock } from "@/log/milestoneBlock";
import { buildMode, pickMode, usePickedMode } from "@/project/modes";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Markdown } from "@/ui/Markdown";
import { RunsInMode } from "../plan/RunsInMode";
import { onlyFor } from "../roles";
import { useProject } from "../session";
import { useProjectId, useSessionId, useWorkspace } from "../store";

export function Plan({ item: { jobId, text, state, hasMilestones } }: { item: ItemOf<"plan"> }) {
  // The milestones have a card and a Start of their own, so only the words before them are left to show.
  if (hasMilestones)
    return (
      <article aria-label="Agent" className="py-2">
        <Markdown text={withoutMilestoneBlock(text)} />
      </article>
    );
  return (
    <div className="py-2">
      <article aria-label="Plan" className="space-y-2.5 rounded-xl border bg-card p-3.5 shadow-rest">
        <div className="flex items-center gap-2">
          <ClipboardList className="text-muted" />
          <h2 className="mr-auto font-semibold">Plan</h2>
          {state === "replaced" && <Badge>Replaced by a later plan</Badge>}
          {state === "accepted" && (
            <Badge tone="good">
              <Check />
              Accepted
            </Badge>
          )}
        </div>
        <Markdown text={text} />
        {state === "open" && <Acceptance jobId={jobId} />}
      </article>
    </div>
  );
}

const Acceptance = onlyFor("editor", function Acceptance({ jobId }: { jobId: JobId }) {
  const [projectId, sessionId] = [useProjectId(), useSessionId()];
  const picked = usePickedMode(projectId);
  const mode = buildMode(picked, useProject()?.mode);
  const isBeingRevised = useWorkspace(({ log }) =>
    log.jobs.unfinished().some((job) => job.mode === "plan" && job.jobId !== jobId),
  );
  const accept = useMutation({
    mutationFn: () => api.acceptPlan(sessionId, { jobId, mode }),
    onSuccess: () => picked === "plan" && pickMode(projectId, undefined),
  });

  if (isBeingRevised) return <p className="border-t pt-3 text-small text-muted">A new plan is on its way.</p>;
  return (
    <div className="space-y-2 border-t pt-3 text-small text-muted">
      <p>
        <RunsInMode mode={mode} /> Pick {mode === "auto" ? "Ask" : "Auto"} in the message box to change that.
      </p>
      <div className="flex flex-wrap items-center gap-x-3 gap-y-1">
        <Button look="primary" busy={accept.isPending || accept.isSuccess} onClick={() => accept.mutate()}>
          Accept and build
        </Button>
        <p>Or reply with what to change.</p>
      </div>
    </div>
  );
});
