import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Greeting, Porch } from "@/ui/Porch";

interface Props {
  name: string;
  title: string;
  text: ReactNode;
  /** The other ways in. */
  footer: ReactNode;
  children?: ReactNode;
}

/** The frame of every screen that signs someone in. */
export function Door({ name, title, text, footer, children }: Props) {
  useDocumentTitle(`${name} · Siesta`);
  return (
    <Porch>
      <Greeting title={title}>{text}</Greeting>
      {children && (
        <div className="mx-auto mb-5 grid max-w-sm grid-cols-1 gap-4 rounded-2xl border bg-card p-5 shadow-lift">
          {children}
        </div>
      )}
      <div className="flex flex-wrap justify-center gap-x-6 gap-y-3">{footer}</div>
    </Porch>
  );
}
