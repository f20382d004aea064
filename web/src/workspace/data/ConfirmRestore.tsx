import { formatExactMoment } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";

export interface WantedRestore {
  at: string;
  kind: "time" | "backup" | "undo";
}

interface Props {
  wanted: WantedRestore;
  onConfirm: () => void;
  onClose: () => void;
}

/** An undo asks too, because visitors may have saved things since. */
export function ConfirmRestore({ wanted: { at, kind }, onConfirm, onClose }: Props) {
  return (
    <Dialog
      title={kind === "undo" ? "Undo going back?" : "Take the live data back?"}
      description={`The live data becomes what it was at ${formatExactMoment(at)}. Whatever visitors have saved since then leaves the app.`}
      onClose={onClose}
    >
      <p>
        {kind === "time" && "If that exact moment is not kept, the nearest one before it is used. "}
        Siesta first backs up the data as it is now, so you can undo this.
      </p>
      <div className="mt-4 flex flex-wrap justify-end gap-2">
        <Button size="large" onClick={onClose}>
          Leave it as it is
        </Button>
        <Button look="danger" size="large" onClick={onConfirm}>
          {kind === "undo" ? "Undo it" : "Take it back"}
        </Button>
      </div>
    </Dialog>
  );
}
