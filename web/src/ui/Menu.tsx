import { clsx } from "clsx";
import { Check, type LucideIcon } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";

const ROW =
  "flex min-h-8 cursor-pointer items-center gap-2 rounded-md px-2 outline-none select-none pointer-coarse:min-h-10 " +
  "data-disabled:cursor-default data-disabled:opacity-45 data-highlighted:bg-hover";

export function Menu({
  trigger,
  align,
  children,
}: {
  trigger: ReactNode;
  align: "start" | "end";
  children: ReactNode;
}) {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align={align}
          sideOffset={6}
          collisionPadding={8}
          className="z-40 max-h-(--radix-popper-available-height) max-w-[92vw] min-w-48 animate-arrive overflow-y-auto rounded-xl border bg-card p-1 shadow-lift outline-none"
        >
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}

export function MenuItem(props: DropdownMenu.DropdownMenuItemProps & { icon: LucideIcon; danger?: boolean }) {
  const { icon: Icon, danger, children, ...rest } = props;
  return (
    <DropdownMenu.Item {...rest} className={clsx(ROW, danger && "text-bad")}>
      <Icon className={clsx(!danger && "text-muted")} />
      {children}
    </DropdownMenu.Item>
  );
}

interface ChoicesProps<Value> {
  label: string;
  value: Value;
  choices: readonly { value: Value; label: string; hint?: string }[];
  onChange: (value: Value) => void;
}

export function MenuChoices<Value extends string>({ label, value, choices, onChange }: ChoicesProps<Value>) {
  return (
    <DropdownMenu.RadioGroup value={value} aria-label={label}>
      <DropdownMenu.Label className="px-2 py-1 text-xs text-muted">{label}</DropdownMenu.Label>
      {choices.map((choice) => (
        <DropdownMenu.RadioItem
          key={choice.value}
          value={choice.value}
          onSelect={() => onChange(choice.value)}
          className={ROW}
        >
          <Check className={clsx("text-shade", choice.value !== value && "invisible")} />
          <span className={clsx("min-w-0", choice.hint && "py-1.5")}>
            <span className="block truncate">{choice.label}</span>
            {choice.hint && <span className="block max-w-72 text-xs text-muted">{choice.hint}</span>}
          </span>
        </DropdownMenu.RadioItem>
      ))}
    </DropdownMenu.RadioGroup>
  );
}

export const MenuSeparator = () => <DropdownMenu.Separator className="my-1 border-t" />;
