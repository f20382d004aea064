import { useMutation } from "@tanstack/react-query";
import { Check, ClipboardList } from "lucide-react";
import { api } from "@/api/routes";
import type { ItemOf } from "@/log/items";
import { withoutMilestoneBlock } from "@/log/milestoneBlock";
import { pickMode, usePickedMode } from "@/project/modes";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Markdown } from "@/ui/Markdown";
import { useProjectId, useSessionId } from "../store";
import { Only } from "../roles";

export function Plan({ item: { jobId, text, accepted, hasMilestones } }: { item: ItemOf<"plan"> }) {
  const [projectId, sessionId] = [useProjectId(), useSessionId()];
  const picked = usePickedMode(projectId);
  const mode = picked === "plan" ? undefined : picked;
  const accept = useMutation({
    mutationFn: () => api.acceptPlan(sessionId, { jobId, mode }),
    onSuccess: () => pickMode(projectId, mode),
  });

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
          {accepted && (
            <Badge tone="good">
              <Check />
              Accepted
            </Badge>
          )}
        </div>
        <Markdown text={text} />
        {!accepted && (
          <Only atLeast="editor">
            <div className="flex flex-wrap items-center gap-x-3 gap-y-1 border-t pt-3">
              <Button look="primary" busy={accept.isPending} onClick={() => accept.mutate()}>
                Accept and build
              </Button>
              <p className="text-small text-muted">Or reply with what to change.</p>
            </div>
          </Only>
        )}
      </article>
    </div>
  );
}
