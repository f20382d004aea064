import { CircleAlert } from "lucide-react";
import { useId, type ComponentProps, type ReactNode } from "react";

interface Labels {
  label: string;
  hint?: string;
}

function useControl({ label, hint }: Labels) {
  const id = useId();
  const props = { id, "aria-describedby": hint && `${id}-hint`, autoComplete: "off", spellCheck: false };
  const labelled = (control: ReactNode) => (
    <div className="space-y-1.5">
      <label htmlFor={id} className="block font-medium">
        {label}
      </label>
      {control}
      {hint && (
        <p id={`${id}-hint`} className="text-small text-muted">
          {hint}
        </p>
      )}
    </div>
  );
  return { props, labelled };
}

export function Field({ label, hint, ...input }: ComponentProps<"input"> & Labels) {
  const { props, labelled } = useControl({ label, hint });
  return labelled(<input {...props} className="field" {...input} />);
}

/** Enter submits, as in a `Field`, but line breaks that are pasted are kept. */
export function LinesField({ label, hint, ...textarea }: ComponentProps<"textarea"> & Labels) {
  const { props, labelled } = useControl({ label, hint });
  return labelled(
    <textarea
      {...props}
      rows={1}
      className="field block field-sizing-content h-auto max-h-40 min-h-10 resize-none py-2 font-mono"
      onKeyDown={(event) => {
        if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
        event.preventDefault();
        event.currentTarget.form?.requestSubmit();
      }}
      {...textarea}
    />,
  );
}

/** At the end of a long form, an error would otherwise appear out of sight. */
const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

export function FormError({ message }: { message: string | null | undefined }) {
  if (!message) return null;
  return (
    <p
      ref={reveal}
      role="alert"
      className="flex gap-2 rounded-lg bg-bad-wash px-3 py-2 text-left text-small wrap-anywhere text-bad"
    >
      <CircleAlert className="mt-0.5" />
      {message}
    </p>
  );
}
