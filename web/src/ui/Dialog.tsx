import { clsx } from "clsx";
import { X } from "lucide-react";
import { Dialog as Primitive } from "radix-ui";
import { useState, type ReactNode } from "react";
import { IconButton } from "./Button";

const SHAPES = {
  box: "inset-x-3 top-[8dvh] mx-auto max-h-[86dvh] max-w-lg rounded-2xl border bg-card",
  // Narrower and lower than a box, so that it is not taken for a part of the one beneath it.
  question: "inset-x-6 top-[24dvh] mx-auto max-h-[70dvh] max-w-md rounded-2xl border bg-card",
  wide: "inset-x-3 top-[5dvh] mx-auto max-h-[90dvh] max-w-4xl rounded-2xl border bg-card",
  sheet: "inset-y-0 left-0 w-full max-w-lg border-r bg-wall",
};

interface Props {
  title: string;
  description: string;
  shape?: keyof typeof SHAPES;
  role?: "dialog" | "alertdialog";
  /** For contents that cannot be had again, which a stray click beside them must not take away. */
  ignoresOutsideClick?: boolean;
  onClose: () => void;
  children: ReactNode;
}

/** Open for as long as it is mounted. */
export function Dialog(props: Props) {
  const { title, description, shape = "box", role = "dialog", ignoresOutsideClick, onClose, children } = props;
  // Radix returns focus only to a trigger of its own, and these dialogs are opened from many places.
  const [opener] = useState(focusedControl);
  return (
    <Primitive.Root open onOpenChange={onClose}>
      <Primitive.Portal>
        {/* As high as the box, so that it also dims a dialog that this one was opened from. */}
        <Primitive.Overlay className="fixed inset-0 z-40 bg-scrim" />
        <Primitive.Content
          role={role}
          onPointerDownOutside={(event) => ignoresOutsideClick && event.preventDefault()}
          onOpenAutoFocus={focusFirstField}
          onCloseAutoFocus={() => opener?.focus()}
          className={clsx("fixed z-40 flex animate-arrive flex-col shadow-lift outline-none", SHAPES[shape])}
        >
          <div className="px-5 pt-5 pr-14 pb-3">
            <Primitive.Title className="heading text-xl wrap-anywhere">{title}</Primitive.Title>
            <Primitive.Description className="mt-1 text-pretty wrap-anywhere text-muted">
              {description}
            </Primitive.Description>
          </div>
          <div className="min-h-0 flex-1 overflow-y-auto px-5 pt-1 pb-5">{children}</div>
          <Primitive.Close asChild>
            <IconButton label="Close" icon={X} className="absolute top-4 right-4" />
          </Primitive.Close>
        </Primitive.Content>
      </Primitive.Portal>
    </Primitive.Root>
  );
}

/** Radix would choose the first button, and a stray Enter would then remove a model. */
function focusFirstField(event: Event) {
  if (!(event.currentTarget instanceof HTMLElement)) return;
  event.preventDefault();
  const field = event.currentTarget.querySelector<HTMLInputElement>(
    "input:not([aria-hidden], [hidden], [type=radio]), textarea",
  );
  (field ?? event.currentTarget).focus();
  field?.select();
}

/** A menu is gone by the time its dialog closes, so the menu's button stands in for it. */
function focusedControl(): HTMLElement | null {
  const focused = document.activeElement;
  const menuButtonId = focused?.closest("[role=menu]")?.getAttribute("aria-labelledby");
  if (menuButtonId) return document.getElementById(menuButtonId);
  return focused instanceof HTMLElement ? focused : null;
}
