import { Bug, MousePointerClick, X } from "lucide-react";
import { useState } from "react";
import type { Reference } from "@/api/generated";
import { showInvisibles } from "@/lib/format";
import { IconButton } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Output } from "@/ui/Output";
import { LineLink } from "../LineLink";

/** The app wrote the text, so all of it can be read before and after the model gets it. */
export function ReferenceChip({ reference, onRemove }: { reference: Reference; onRemove?: () => void }) {
  const [opened, setOpened] = useState(false);
  const { kind, path, line } = reference;
  const [noun, Icon] = kind === "error" ? ["error", Bug] : ["element", MousePointerClick];
  const text = showInvisibles(reference.text);
  return (
    <li className="flex h-8 max-w-full items-center gap-2 rounded-lg border bg-well px-2 text-xs">
      <Icon className="size-3.5 text-muted" />
      <button
        type="button"
        aria-haspopup="dialog"
        onClick={() => setOpened(true)}
        className="h-full max-w-48 truncate font-mono"
      >
        {text}
      </button>
      {path && <LineLink path={path} line={line} short />}
      {onRemove && <IconButton label={`Remove this ${noun}`} icon={X} onClick={onRemove} className="-mx-2" />}
      {opened && (
        <Dialog
          title={`An ${noun} in the app`}
          description="What the model is told of it."
          onClose={() => setOpened(false)}
        >
          <Output label={`The ${noun}`} text={text} />
        </Dialog>
      )}
    </li>
  );
}
