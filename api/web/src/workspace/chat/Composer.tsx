import { ArrowUp, CircleStop, ListEnd } from "lucide-react";
import { setDraft, useDraft } from "@/composer/drafts";
import { MessageBox } from "@/composer/MessageBox";
import { isOpen } from "@/log/job";
import { useModels } from "@/models/state";
import { Button, IconButton } from "@/ui/Button";
import { useCancel, useSend } from "../actions";
import { useCurrentJob, useSessionId, useWorkspace } from "../store";

export function Composer() {
  const sessionId = useSessionId();
  const draft = useDraft(sessionId);
  const error = useWorkspace((state) => state.sendError);
  const job = useCurrentJob();
  const openJob = job && isOpen(job) ? job : undefined;
  const { chosen, loaded } = useModels();
  const send = useSend();
  const cancel = useCancel();

  let placeholder = job ? "Ask for a change…" : "Describe an app…";
  if (openJob) placeholder = "Queue the next change…";
  if (loaded && !chosen) placeholder = "Connect a model to ask for changes…";

  return (
    <MessageBox
      label="Message"
      placeholder={placeholder}
      minRows={1}
      text={draft}
      error={error}
      onChange={(text) => setDraft(sessionId, text)}
      onSend={() => send(draft.trim()) && setDraft(sessionId, "")}
    >
      {openJob && (
        <Button
          busy={openJob.cancelRequested || cancel.isPending}
          icon={CircleStop}
          onClick={() => cancel.mutate(openJob.jobId)}
        >
          Stop
        </Button>
      )}
      <IconButton
        type="submit"
        look="primary"
        label={openJob ? "Queue" : "Send"}
        icon={openJob ? ListEnd : ArrowUp}
        disabled={!draft.trim()}
      />
    </MessageBox>
  );
}
