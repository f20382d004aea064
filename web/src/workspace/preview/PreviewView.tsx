import { Sun } from "lucide-react";
import { Button } from "@/ui/Button";
import { Loading, Placeholder } from "@/ui/Placeholder";
import { useOpenSession } from "../actions";
import { useRunningPreview } from "../session";
import { hasOpenJob, useCurrentJob, useWorkspace } from "../store";
import { Browser } from "./Browser";
import { useResuming } from "./useResuming";

export function PreviewView() {
  const preview = useRunningPreview();
  const loaded = useWorkspace((state) => state.loaded);
  const { resuming, refusal } = useResuming(preview !== null);
  const jobIsOpen = useWorkspace(hasOpenJob);
  const paused = useCurrentJob()?.paused;
  const open = useOpenSession();

  if (preview) return <Browser preview={preview} />;
  if (!loaded) return <Loading />;
  // A paused job brings no sandbox if opening was refused.
  if (resuming || (jobIsOpen && !(paused && refusal)))
    return <Placeholder title="Starting the preview…" text="The app appears here as soon as its sandbox is up." />;
  return (
    <Placeholder
      title="Put away"
      text={
        refusal?.message ??
        "The preview is switched off for now. The code and history are safe, and a published app is not affected."
      }
    >
      <Button look="primary" size="large" icon={Sun} onClick={() => open.mutate()}>
        Resume
      </Button>
    </Placeholder>
  );
}
