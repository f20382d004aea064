import { clsx } from "clsx";
import { LoaderCircle, type LucideIcon } from "lucide-react";
import { Tooltip } from "radix-ui";
import type { ComponentProps } from "react";

const LOOKS = {
  primary: "bg-shade text-on-shade enabled:hover:bg-shade/90",
  plain: "border border-edge bg-card shadow-rest enabled:hover:bg-well",
  quiet:
    "text-muted not-disabled:hover:bg-hover not-disabled:hover:text-ink aria-pressed:bg-hover aria-pressed:text-ink",
  danger: "bg-bad text-on-shade enabled:hover:bg-bad/90",
};

const SIZES = {
  small: "h-8 px-2.5 text-small pointer-coarse:h-9",
  large: "h-10 px-4",
  icon: "size-8 pointer-coarse:size-9",
};

export const buttonClasses = (look: keyof typeof LOOKS, size: keyof typeof SIZES) =>
  clsx(
    "inline-flex shrink-0 items-center justify-center gap-1.5 rounded-lg font-medium whitespace-nowrap",
    "transition-colors disabled:opacity-45",
    LOOKS[look],
    SIZES[size],
  );

interface Props extends ComponentProps<"button"> {
  look?: keyof typeof LOOKS;
  size?: keyof typeof SIZES;
  icon?: LucideIcon;
  busy?: boolean;
}

export function Button({ look = "plain", size = "small", icon: Icon, busy, className, children, ...rest }: Props) {
  return (
    <button
      type="button"
      {...rest}
      disabled={busy || rest.disabled}
      className={clsx(buttonClasses(look, size), className)}
    >
      {busy ? <LoaderCircle className="animate-spin" /> : Icon && <Icon />}
      {children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return (
    <Tooltip.Root>
      {/* Focus also comes from a dialog opening or a menu closing, when a tooltip would swallow the next Escape. */}
      <Tooltip.Trigger asChild onFocus={(event) => event.preventDefault()}>
        <Button look="quiet" size="icon" aria-label={label} {...rest} />
      </Tooltip.Trigger>
      <Tooltip.Portal>
        <Tooltip.Content
          sideOffset={6}
          collisionPadding={8}
          className="z-50 rounded-md bg-ink px-2 py-1 text-xs text-wall"
        >
          {label}
        </Tooltip.Content>
      </Tooltip.Portal>
    </Tooltip.Root>
  );
}
