import { ArrowUp, CircleStop, ListEnd } from "lucide-react";
import { useEffect, useRef } from "react";
import type { NewTurn } from "@/api/generated";
import { api } from "@/api/routes";
import { setDraft, useDraft } from "@/composer/drafts";
import { MessageBox } from "@/composer/MessageBox";
import { useImageIntake } from "@/composer/useImageIntake";
import { countAttachments, NO_ATTACHMENTS } from "@/log/attachments";
import { canSteer, isOpen } from "@/log/job";
import { isRunning } from "@/log/plan";
import { useModels } from "@/models/state";
import { pickMode, usePickedMode } from "@/project/modes";
import { Button, IconButton } from "@/ui/Button";
import { useCancel, useSend } from "../actions";
import { useMayDirect, usePausePlan, useSteerPlan } from "../plan/actions";
import { useProject } from "../session";
import { useCurrentJob, useLatestPlan, useProjectId, useSessionId, useWorkspace, useWorkspaceStore } from "../store";
import { attach, setAttached, useAttached } from "./attached";
import { AttachmentList } from "./AttachmentList";
import { describeSteer } from "./steering";
import { useIsMine } from "../roles";

export function Composer() {
  const sessionId = useSessionId();
  const projectId = useProjectId();
  const [pickedMode, project] = [usePickedMode(projectId), useProject()];
  const draft = useDraft(sessionId);
  const error = useWorkspace((state) => state.sendError);
  const job = useCurrentJob();
  const openJob = job && isOpen(job) ? job : undefined;
  const isMyJob = useIsMine(job?.author);
  const plan = useLatestPlan();
  const steersPlan = useMayDirect(plan) && isRunning(plan);
  const isAtWork = openJob !== undefined || isRunning(plan);
  const [steerPlan, pausePlan] = [useSteerPlan(), usePausePlan()];
  const { chosen, loaded } = useModels();
  const send = useSend();
  const cancel = useCancel();
  const box = useFocusWhenWanted();
  const attached = useAttached(sessionId);
  const intake = useImageIntake(attached.images.length, async (file) =>
    attach(sessionId, { images: [await api.addImage(sessionId, file)] }),
  );
  const onlyWords = countAttachments(attached) === 0 && !intake.busy;
  const mode = pickedMode ?? project?.mode ?? "auto";
  const isSteerable = (steersPlan || (canSteer(job) && isMyJob)) && draft.trim() !== "";
  const runningMode = (steersPlan ? plan?.mode : job?.mode) ?? mode;

  function sendDraft(terms: Omit<NewTurn, "message"> = {}) {
    if (!send(draft.trim(), terms, attached)) return;
    setDraft(sessionId, "");
    setAttached(sessionId, NO_ATTACHMENTS);
  }

  function steer() {
    if (!steersPlan) return sendDraft({ steer: true, mode: runningMode });
    steerPlan.mutate(draft.trim());
    setDraft(sessionId, "");
  }

  let placeholder = job ? "Ask for a change…" : "Describe an app…";
  if (isAtWork) placeholder = steersPlan ? "Steer the plan, or queue a change…" : "Queue the next change…";
  if (!onlyWords) placeholder = "Say what to do with this…";
  if (loaded && !chosen) placeholder = "Connect a model to ask for changes…";

  return (
    <MessageBox
      ref={box}
      label="Message"
      placeholder={placeholder}
      minRows={1}
      text={draft}
      error={error}
      intake={intake}
      attachments={<AttachmentList attachments={attached} onChange={(left) => setAttached(sessionId, left)} />}
      onChange={(text) => setDraft(sessionId, text)}
      mode={mode}
      hint={isSteerable ? describeSteer(runningMode, mode, !onlyWords) : null}
      onModeChange={(next) => pickMode(projectId, next)}
      onSend={() => sendDraft()}
    >
      {isAtWork && (
        <Button
          busy={openJob?.cancelRequested || cancel.isPending || pausePlan.isPending}
          icon={CircleStop}
          onClick={() => (openJob ? cancel.mutate(openJob.jobId) : pausePlan.mutate())}
        >
          Stop
        </Button>
      )}
      {isSteerable && onlyWords && (
        <Button title={`Tell the ${steersPlan ? "plan" : "running job"} now, without queueing`} onClick={steer}>
          Steer
        </Button>
      )}
      {/* Beside “Steer”, an icon would not say how the two differ. */}
      {isSteerable ? (
        <Button type="submit" look="primary" disabled={intake.busy}>
          Queue
        </Button>
      ) : (
        <IconButton
          type="submit"
          look="primary"
          label={isAtWork ? "Queue" : "Send"}
          icon={isAtWork ? ListEnd : ArrowUp}
          disabled={!draft.trim() || intake.busy}
        />
      )}
    </MessageBox>
  );
}

function useFocusWhenWanted() {
  const store = useWorkspaceStore();
  const wanted = useWorkspace((state) => state.composerWanted);
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => {
    if (!wanted) return;
    box.current?.focus();
    store.setState({ composerWanted: false });
  }, [wanted, store]);
  return box;
}
