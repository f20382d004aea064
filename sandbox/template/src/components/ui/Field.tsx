import { ChevronDown } from "lucide-react";
import { type ComponentProps, createContext, type ReactNode, useContext, useId } from "react";
import { cn } from "../../lib/cn";

const controlClasses = cn(
  // 16px text on phones, because iOS zooms in on anything smaller.
  "w-full min-w-0 rounded-lg border border-input bg-card px-3 text-base text-foreground transition-colors sm:text-sm",
  "placeholder:text-muted-foreground focus-visible:-outline-offset-1 disabled:opacity-50",
  "aria-invalid:border-destructive aria-invalid:outline-destructive",
);

/** The attributes that tie a control to the label and message of the `Field` around it. */
const FieldContext = createContext<{ id?: string; "aria-describedby"?: string; "aria-invalid"?: boolean }>({});

type FieldProps = {
  label: ReactNode;
  hint?: ReactNode;
  /** Replaces the hint and marks the control as invalid. */
  error?: ReactNode;
  className?: string;
  /** One `Input`, `Textarea` or `Select`, with no `id` of its own. */
  children: ReactNode;
};

export function Field({ label, hint, error, className, children }: FieldProps) {
  const id = useId();
  const message = error || hint;
  const messageId = message ? `${id}-message` : undefined;

  return (
    <div className={cn("grid content-start gap-1.5", className)}>
      <Label htmlFor={id}>{label}</Label>
      <FieldContext value={{ id, "aria-describedby": messageId, "aria-invalid": Boolean(error) }}>
        {children}
      </FieldContext>
      {message && (
        <p
          id={messageId}
          role={error ? "alert" : undefined}
          className={cn("text-sm", error ? "text-destructive" : "text-muted-foreground")}
        >
          {message}
        </p>
      )}
    </div>
  );
}

export function Label({ className, ...props }: ComponentProps<"label">) {
  return <label className={cn("text-sm font-medium", className)} {...props} />;
}

export function Input({ className, ...props }: ComponentProps<"input">) {
  const field = useContext(FieldContext);
  return <input className={cn(controlClasses, "h-10", className)} {...field} {...props} />;
}

export function Textarea({ className, ...props }: ComponentProps<"textarea">) {
  const field = useContext(FieldContext);
  return <textarea className={cn(controlClasses, "min-h-24 py-2", className)} {...field} {...props} />;
}

/** `className` sizes the wrapper; every other prop goes to the native select. */
export function Select({ className, ...props }: ComponentProps<"select">) {
  const field = useContext(FieldContext);
  return (
    <span className={cn("relative flex items-center", className)}>
      <select className={cn(controlClasses, "h-10 appearance-none pr-9")} {...field} {...props} />
      <ChevronDown aria-hidden className="pointer-events-none absolute right-3 size-4 text-muted-foreground" />
    </span>
  );
}
