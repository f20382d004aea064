import { useMutation } from "@tanstack/react-query";
import TextareaAutosize from "react-textarea-autosize";
import { api } from "@/api/routes";
import { restoreDraft } from "@/composer/drafts";
import { createKept } from "@/composer/kept";
import type { Job } from "@/log/job";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { useWorkspaceStore } from "../store";

const rewordings = createKept<string>("rewording", "shared");

export function RewordDialog({ job: { jobId, objective }, onClose }: { job: Job; onClose: () => void }) {
  const { sessionId, log } = useWorkspaceStore().getState();
  const text = rewordings.useValue(jobId) ?? objective;
  const reword = useMutation({
    mutationFn: () => api.reword(sessionId, { jobId, message: text.trim() }),
    meta: { showsOwnError: true },
    onSuccess: forget,
  });

  function forget() {
    rewordings.set(jobId, undefined);
    onClose();
  }

  /** Words that came too late for their message go to the composer. */
  function cancel() {
    const isQueued = log.jobs.queued().some((job) => job.jobId === jobId);
    if (!isQueued && text !== objective) restoreDraft(sessionId, text);
    forget();
  }

  return (
    <Dialog title="Edit queued message" description="It keeps its place in the queue." onClose={cancel}>
      <form
        className="grid gap-4"
        onSubmit={(event) => {
          event.preventDefault();
          reword.mutate();
        }}
      >
        <TextareaAutosize
          aria-label="Queued message"
          minRows={3}
          maxRows={12}
          value={text}
          onChange={(event) => rewordings.set(jobId, event.target.value)}
          className="field resize-none py-2"
        />
        <FormError message={reword.error?.message} />
        <Button
          type="submit"
          look="primary"
          size="large"
          busy={reword.isPending}
          disabled={!text.trim()}
          className="justify-self-end"
        >
          Save
        </Button>
      </form>
    </Dialog>
  );
}
