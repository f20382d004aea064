import { Globe } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Button } from "@/ui/Button";

const PublishDialog = lazy(() => import("./PublishDialog"));

export function PublishButton() {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button icon={Globe} aria-haspopup="dialog" onClick={() => setOpen(true)} className="md:ml-1">
        <span className="max-sm:sr-only">Publish</span>
      </Button>
      <Suspense>{open && <PublishDialog onClose={() => setOpen(false)} />}</Suspense>
    </>
  );
}
