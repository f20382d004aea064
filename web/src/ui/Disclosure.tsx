import { clsx } from "clsx";
import { ChevronRight } from "lucide-react";
import { Collapsible } from "radix-ui";
import type { ReactNode } from "react";

export interface DisclosureProps extends Pick<Collapsible.CollapsibleProps, "open" | "defaultOpen" | "onOpenChange"> {
  summary: ReactNode;
  children: ReactNode;
}

export function Disclosure({ summary, children, ...state }: DisclosureProps) {
  return (
    <Collapsible.Root {...state}>
      <Collapsible.Trigger
        className={clsx(
          "group flex min-h-8 w-full items-center gap-2 rounded-lg px-2 text-left text-small text-muted",
          "-outline-offset-2 hover:bg-hover",
        )}
      >
        {summary}
        <ChevronRight className="ml-auto size-3.5 opacity-60 transition-transform group-data-[state=open]:rotate-90" />
      </Collapsible.Trigger>
      <Collapsible.Content>
        <div className="space-y-2 px-2 pt-1 pb-2">{children}</div>
      </Collapsible.Content>
    </Collapsible.Root>
  );
}
