import { Sun } from "lucide-react";
import { Button } from "@/ui/Button";
import { Loading, Placeholder } from "@/ui/Placeholder";
import { useOpenSession } from "../actions";
import { useRunningPreview } from "../session";
import { hasOpenJob, useWorkspace } from "../store";
import { Browser } from "./Browser";
import { useResuming } from "./useResuming";

export function PreviewView() {
  const preview = useRunningPreview();
  const loaded = useWorkspace((state) => state.loaded);
  const resuming = useResuming(preview !== null);
  const jobIsOpen = useWorkspace(hasOpenJob);
  const open = useOpenSession();

  if (preview) return <Browser preview={preview} />;
  if (!loaded) return <Loading />;
  if (resuming || jobIsOpen)
    return <Placeholder title="Starting the preview…" text="The app appears here as soon as its sandbox is up." />;
  return (
    <Placeholder title="Put away" text="This project has no sandbox just now. Its code and history are safe.">
      <Button look="primary" size="large" icon={Sun} onClick={() => open.mutate()}>
        Resume
      </Button>
    </Placeholder>
  );
}
