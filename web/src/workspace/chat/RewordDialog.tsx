import { useMutation } from "@tanstack/react-query";
import { useState } from "react";
import TextareaAutosize from "react-textarea-autosize";
import { api } from "@/api/routes";
import type { Job } from "@/log/job";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { useSessionId } from "../store";

export function RewordDialog({ job: { jobId, objective }, onClose }: { job: Job; onClose: () => void }) {
  const sessionId = useSessionId();
  const [text, setText] = useState(objective);
  const reword = useMutation({
    mutationFn: () => api.reword(sessionId, { jobId, message: text.trim() }),
    meta: { showsOwnError: true },
    onSuccess: onClose,
  });
  return (
    <Dialog title="Edit queued message" description="It keeps its place in the queue." onClose={onClose}>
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
          onChange={(event) => setText(event.target.value)}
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
