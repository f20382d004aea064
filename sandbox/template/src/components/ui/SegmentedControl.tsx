import { type ReactNode, useId } from "react";
import { cn } from "../../lib/cn";

type SegmentedControlProps<Value extends string> = {
  /** Names the group for screen readers. */
  label: string;
  options: readonly { value: NoInfer<Value>; label: ReactNode }[];
  value: Value;
  onChange: (value: NoInfer<Value>) => void;
  className?: string;
};

/** Picks one of a few options. They are native radio buttons, so the arrow keys work. */
export function SegmentedControl<Value extends string>({
  label,
  options,
  value,
  onChange,
  className,
}: SegmentedControlProps<Value>) {
  const name = useId();

  return (
    <div role="radiogroup" aria-label={label} className={cn("inline-flex max-w-full flex-wrap rounded-lg bg-muted p-1", className)}>
      {options.map((option) => (
        <label
          key={option.value}
          className={cn(
            "relative flex h-8 flex-1 items-center justify-center gap-1.5 rounded-md px-3 text-sm font-medium whitespace-nowrap transition [&_svg]:size-4",
            option.value === value
              ? "bg-card text-foreground shadow-sm dark:bg-foreground/15"
              : "text-muted-foreground hover:text-foreground",
          )}
        >
          <input
            type="radio"
            name={name}
            checked={option.value === value}
            onChange={() => onChange(option.value)}
            className="absolute inset-0 size-full cursor-pointer appearance-none rounded-md outline-offset-0"
          />
          {option.label}
        </label>
      ))}
    </div>
  );
}
