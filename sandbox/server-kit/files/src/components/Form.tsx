import { useMutation } from "@tanstack/react-query";
import type { ReactNode, SubmitEvent } from "react";
import { Button } from "@/components/ui";
import { ApiError } from "@/lib/api";
import { cn } from "@/lib/cn";

type FormProps<Result> = {
  /** The label of the button. */
  submit: string;
  /** Gets the text of each field by its `name`. A checkbox that is not ticked is missing. */
  onSubmit: (values: Record<string, string>) => Promise<Result>;
  /** Called once the server has agreed, and the page's queries are up to date. */
  onDone?: (result: Result) => void;
  className?: string;
  /** Gets the server's message for each field by its `name`. */
  children?: (errors: Record<string, string | undefined>) => ReactNode;
};

/** A form that the server checks. It cannot be sent twice at once, shows what was refused, and is reset after success. */
export function Form<Result>({ submit, onSubmit, onDone, className, children }: FormProps<Result>) {
  const { mutate, variables, error, isPending } = useMutation({
    mutationFn: onSubmit,
    onSuccess: (result) => onDone?.(result),
    meta: { showsOwnError: true },
  });
  const errors = error instanceof ApiError ? error.fields : {};
  const isShownByField = Object.keys(variables ?? {}).some((name) => name in errors);

  function send(event: SubmitEvent<HTMLFormElement>) {
    event.preventDefault();
    if (isPending) return;
    const form = event.currentTarget;
    const values: Record<string, string> = {};
    for (const [name, value] of new FormData(form)) {
      if (typeof value === "string") values[name] = value;
    }
    mutate(values, { onSuccess: () => form.reset() });
  }

  return (
    <form onSubmit={send} className={cn("grid gap-4", className)}>
      {children?.(errors)}
      {error && !isShownByField && (
        <p role="alert" className="text-sm text-destructive">
          {error.message}
        </p>
      )}
      {/* A disabled button would lose the focus. */}
      <Button type="submit" aria-disabled={isPending} className="aria-disabled:opacity-50">
        {submit}
      </Button>
    </form>
  );
}
