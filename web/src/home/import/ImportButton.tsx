import { FolderInput } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Button } from "@/ui/Button";

const ImportDialog = lazy(() => import("./ImportDialog"));

export function ImportButton() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button look="quiet" icon={FolderInput} aria-haspopup="dialog" onClick={() => setOpen(true)}>
        Import a project
      </Button>
      <Suspense>{open && <ImportDialog onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}
