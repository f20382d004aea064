import { Globe } from "lucide-react";
import { lazy, Suspense } from "react";
import { Button } from "@/ui/Button";
import { useWorkspace, useWorkspaceStore } from "../store";
import { onlyFor } from "../roles";

const PublishDialog = lazy(() => import("./PublishDialog"));

export const PublishButton = onlyFor("owner", function PublishButton() {
  const store = useWorkspaceStore();
  const open = useWorkspace((state) => state.publishShown);
  const setOpen = (publishShown: boolean) => store.setState({ publishShown });
  return (
    <>
      <Button icon={Globe} aria-haspopup="dialog" onClick={() => setOpen(true)} className="md:ml-1">
        <span className="max-sm:sr-only">Publish</span>
      </Button>
      <Suspense>{open && <PublishDialog onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
});
