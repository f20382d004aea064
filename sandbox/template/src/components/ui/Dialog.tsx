import { X } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { cn } from "../../lib/cn";
import { Button } from "./Button";

type DialogProps = {
  open: boolean;
  /** Called on Escape, the close button or a click outside. */
  onClose: () => void;
  title: ReactNode;
  description?: ReactNode;
  footer?: ReactNode;
  className?: string;
  /** Mounted only while open, so a form inside starts fresh each time. */
  children?: ReactNode;
};

export function Dialog({ open, onClose, title, description, footer, className, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();

  useEffect(() => {
    if (open) dialog.current?.showModal();
    else dialog.current?.close();
  }, [open]);

  return (
    <dialog
      ref={dialog}
      closedby="any"
      aria-labelledby={`${id}-title`}
      aria-describedby={description ? `${id}-description` : undefined}
      onClose={(event) => {
        // React passes a nested dialog's event up to this one.
        if (open && event.target === event.currentTarget) onClose();
      }}
      className={cn(
        "m-auto w-[calc(100%-2rem)] max-w-md rounded-2xl border bg-card p-6 text-foreground shadow-lg",
        "transition duration-200 backdrop:bg-black/50 starting:scale-95 starting:opacity-0",
        className,
      )}
    >
      {open && (
        <>
          <h2 id={`${id}-title`} className="pr-8 text-lg font-semibold tracking-tight">
            {title}
          </h2>
          {description && (
            <p id={`${id}-description`} className="mt-1 text-sm text-muted-foreground">
              {description}
            </p>
          )}
          {children && <div className="mt-5">{children}</div>}
          {footer && <div className="mt-6 flex flex-wrap justify-end gap-2">{footer}</div>}
          {/* Last, so that the first field has the focus when the dialog opens. */}
          <Button variant="ghost" size="icon" aria-label="Close" className="absolute top-4 right-4" onClick={onClose}>
            <X />
          </Button>
        </>
      )}
    </dialog>
  );
}
