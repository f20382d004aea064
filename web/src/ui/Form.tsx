import type { ReactNode } from "react";
import { Button } from "./Button";
import { FormError } from "./Field";

interface Props {
  /** The words on its button. */
  action: string;
  error: string | null | undefined;
  busy: boolean;
  onSubmit: () => void;
  children: ReactNode;
}

/** Fields in a column, then what went wrong, then one button. */
export function Form({ action, error, busy, onSubmit, children }: Props) {
  return (
    <form
      className="grid gap-4"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) onSubmit();
      }}
    >
      {children}
      <FormError message={error} />
      <Button type="submit" look="primary" size="large" busy={busy}>
        {action}
      </Button>
    </form>
  );
}

/** One field, with its button beside it. */
export function InlineForm({ action, error, busy, onSubmit, children }: Props) {
  return (
    <form
      className="space-y-3"
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) onSubmit();
      }}
    >
      <div className="grid items-end gap-2 sm:grid-cols-[1fr_auto]">
        {children}
        <Button type="submit" size="large" busy={busy}>
          {action}
        </Button>
      </div>
      <FormError message={error} />
    </form>
  );
}
