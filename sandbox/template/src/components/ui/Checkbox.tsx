import { Check } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { cn } from "../../lib/cn";

type CheckboxProps = Omit<ComponentProps<"input">, "type" | "children"> & {
  /** Without one, give the checkbox an `aria-label`. */
  label?: ReactNode;
};

/** `className` styles the row; every other prop goes to the native input. */
export function Checkbox({ label, className, ...props }: CheckboxProps) {
  return (
    <label
      className={cn(
        "inline-flex min-h-10 cursor-pointer items-center gap-3 text-sm has-disabled:cursor-default has-disabled:opacity-50",
        className,
      )}
    >
      <span className="relative grid shrink-0 place-items-center">
        <input
          type="checkbox"
          className="peer size-5 cursor-[inherit] appearance-none rounded-sm border-[1.5px] border-input bg-card transition-colors checked:border-primary checked:bg-primary enabled:hover:border-primary"
          {...props}
        />
        <Check
          aria-hidden
          strokeWidth={3}
          className="pointer-events-none absolute size-3.5 scale-50 text-primary-foreground opacity-0 transition peer-checked:scale-100 peer-checked:opacity-100"
        />
      </span>
      {label}
    </label>
  );
}
