import { CircleAlert } from "lucide-react";
import { useId, type ComponentProps } from "react";

export function Field({ label, hint, ...input }: ComponentProps<"input"> & { label: string; hint?: string }) {
  const id = useId();
  return (
    <div className="space-y-1.5">
      <label htmlFor={id} className="block font-medium">
        {label}
      </label>
      <input
        id={id}
        aria-describedby={hint && `${id}-hint`}
        autoComplete="off"
        spellCheck={false}
        className="field"
        {...input}
      />
      {hint && (
        <p id={`${id}-hint`} className="text-small text-muted">
          {hint}
        </p>
      )}
    </div>
  );
}

export function FormError({ message }: { message: string | null | undefined }) {
  if (!message) return null;
  return (
    <p role="alert" className="flex gap-2 rounded-lg bg-bad-wash px-3 py-2 text-left text-small wrap-anywhere text-bad">
      <CircleAlert className="mt-0.5" />
      {message}
    </p>
  );
}
