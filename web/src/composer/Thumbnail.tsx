import { X } from "lucide-react";
import { useState } from "react";
import { Dialog } from "@/ui/Dialog";

/** Of a fixed size, so that a transcript's rows don't move as images load. */
export function Thumbnail({ name, src, onRemove }: { name: string; src: string; onRemove?: () => void }) {
  const [enlarged, setEnlarged] = useState(false);
  return (
    <li className="relative">
      <button
        type="button"
        title={name}
        aria-haspopup="dialog"
        onClick={() => setEnlarged(true)}
        className="block size-16 overflow-hidden rounded-xl border bg-well"
      >
        <img src={src} alt={name} className="size-full object-cover" />
      </button>
      {onRemove && (
        <button
          type="button"
          aria-label={`Remove ${name}`}
          onClick={onRemove}
          className="absolute -top-1.5 -right-1.5 grid size-6 place-items-center rounded-full border border-edge bg-card hover:bg-well"
        >
          <X className="size-3.5" />
        </button>
      )}
      {enlarged && (
        <Dialog shape="wide" title={name} description="Attached to the message." onClose={() => setEnlarged(false)}>
          <img src={src} alt={name} className="mx-auto max-h-[68dvh] rounded-lg" />
        </Dialog>
      )}
    </li>
  );
}
