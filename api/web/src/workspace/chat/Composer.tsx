import { ArrowUp, CircleStop, ListEnd } from "lucide-react";
import { setDraft, useDraft } from "@/composer/drafts";
import { MessageBox } from "@/composer/MessageBox";
import { canSteer, isOpen } from "@/log/job";
import { useModels } from "@/models/state";
import { pickMode, usePickedMode } from "@/project/modes";
import { Button, IconButton } from "@/ui/Button";
import { useCancel, useSend } from "../actions";
import { useProject } from "../session";
import { useCurrentJob, useProjectId, useSessionId, useWorkspace } from "../store";

export function Composer() {
  const sessionId = useSessionId();
  const projectId = useProjectId();
  const [pickedMode, project] = [usePickedMode(projectId), useProject()];
  const draft = useDraft(sessionId);
  const error = useWorkspace((state) => state.sendError);
  const job = useCurrentJob();
  const openJob = job && isOpen(job) ? job : undefined;
  const { chosen, loaded } = useModels();
  const send = useSend();
  const cancel = useCancel();
  const sendDraft = (steer?: true) => send(draft.trim(), { steer }) && setDraft(sessionId, "");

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
      mode={pickedMode ?? project?.mode ?? "auto"}
      onModeChange={(mode) => pickMode(projectId, mode)}
      onSend={() => sendDraft()}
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
      {canSteer(job) && draft.trim() && (
        <Button title="Tell the running job now, without queueing" onClick={() => sendDraft(true)}>
          Steer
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
