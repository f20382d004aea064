import type { ComponentProps } from "react";
import { cn } from "../../lib/cn";

const variants = {
  primary: "bg-primary text-primary-foreground shadow-sm enabled:hover:bg-primary/90",
  secondary: "bg-muted text-foreground enabled:hover:bg-border",
  outline: "border bg-card text-foreground shadow-sm enabled:hover:bg-muted",
  ghost: "text-muted-foreground enabled:hover:bg-muted enabled:hover:text-foreground",
  destructive: "bg-destructive text-destructive-foreground shadow-sm enabled:hover:bg-destructive/90",
};

const sizes = {
  sm: "h-8 gap-1.5 px-3 text-sm",
  md: "h-10 gap-2 px-4 text-sm",
  lg: "h-12 gap-2 px-5 text-base",
  icon: "size-10",
};

type ButtonProps = ComponentProps<"button"> & {
  variant?: keyof typeof variants;
  /** An `icon` button has no text, so give it an `aria-label`. */
  size?: keyof typeof sizes;
};

export function Button({ variant = "primary", size = "md", type = "button", className, ...props }: ButtonProps) {
  return (
    <button
      type={type}
      className={cn(
        "inline-flex shrink-0 items-center justify-center rounded-lg font-medium whitespace-nowrap transition select-none",
        "enabled:active:scale-[0.98] disabled:opacity-50 [&_svg]:shrink-0 [&_svg:not([class*=size-])]:size-[1.15em]",
        variants[variant],
        sizes[size],
        className,
      )}
      {...props}
    />
  );
}
