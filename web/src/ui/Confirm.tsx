import { useMutation } from "@tanstack/react-query";
import { useState, type ReactNode } from "react";
import { Button } from "./Button";
import { Dialog } from "./Dialog";
import { FormError } from "./Field";

export interface Question {
  title: string;
  /** What will follow, and what cannot be had back. */
  description: string;
  /** The words on the button that goes ahead. */
  action: string;
  look?: "danger" | "primary";
  /** The dialog stays until this has settled, and shows its error. */
  onConfirm: () => unknown;
}

export function ConfirmDialog(props: Question & { onClose: () => void }) {
  const { title, description, action, look = "danger", onConfirm, onClose } = props;
  const act = useMutation({
    mutationFn: async () => await onConfirm(),
    meta: { showsOwnError: true },
    onSuccess: onClose,
  });
  return (
    <Dialog role="alertdialog" shape="question" title={title} description={description} onClose={onClose}>
      <div className="space-y-3">
        <FormError message={act.error?.message} />
        <div className="flex flex-wrap justify-end gap-2">
          <Button size="large" disabled={act.isPending} onClick={onClose}>
            Cancel
          </Button>
          <Button look={look} size="large" busy={act.isPending} onClick={() => act.mutate()}>
            {action}
          </Button>
        </div>
      </div>
    </Dialog>
  );
}

/** `children` draws the control that asks. */
export function Confirm({ children, ...question }: Question & { children: (ask: () => void) => ReactNode }) {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      {children(() => setAsking(true))}
      {isAsking && <ConfirmDialog {...question} onClose={() => setAsking(false)} />}
    </>
  );
}
