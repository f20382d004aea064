import { useMutation } from "@tanstack/react-query";
import { ScanEye } from "lucide-react";
import { api } from "@/api/routes";
import { isVerified } from "@/log/verdict";
import { openModelsDialog, useModels } from "@/models/state";
import { Button } from "@/ui/Button";
import { onlyFor } from "../roles";
import { useWorkspace, useWorkspaceStore } from "../store";

/** An open plan ends with a second look of its own. */
export const SecondLookOffer = onlyFor("editor", function SecondLookOffer() {
  const { sessionId, log } = useWorkspaceStore().getState();
  const isOffered = useWorkspace(() => isVerified(log) && log.jobs.unfinished().length === 0 && !log.plans.open());
  const { chosen } = useModels();
  const review = useMutation({
    // The key stays the same until the log has a new job, so a second click, here or in another tab, is the same request.
    mutationFn: (model: string) => api.review(sessionId, { model }, `review-after-${log.jobs.all().at(-1)?.jobId}`),
  });
  if (!isOffered) return null;
  return (
    <div className="flex w-full flex-wrap items-center gap-x-3 gap-y-1">
      <Button
        icon={ScanEye}
        busy={review.isPending || review.isSuccess}
        onClick={() => (chosen ? review.mutate(chosen) : openModelsDialog())}
      >
        Take a second look
      </Button>
      <p className="min-w-40 flex-1 text-xs text-muted">Calls the model to try the app afresh, and mend what fails.</p>
    </div>
  );
});
