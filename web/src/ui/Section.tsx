import { useId, type ReactNode } from "react";

export function Section({ title, text, children }: { title: string; text: string; children?: ReactNode }) {
  const id = useId();
  return (
    <section
      aria-labelledby={id}
      className="flex flex-col gap-4 rounded-2xl border bg-card p-5 shadow-rest [&>a,&>button]:self-start"
    >
      <div>
        <h2 id={id} className="heading text-xl">
          {title}
        </h2>
        <p className="mt-1 text-muted">{text}</p>
      </div>
      {children}
    </section>
  );
}

export const Rows = ({ children }: { children: ReactNode }) => (
  <ul className="divide-y rounded-xl border empty:hidden">{children}</ul>
);

export function Row({ title, detail, children }: { title: string; detail: string; children?: ReactNode }) {
  return (
    <li className="flex items-center gap-2 py-2 pr-2 pl-3">
      <div className="min-w-0 flex-1">
        <p className="font-medium wrap-anywhere">{title}</p>
        <p className="text-xs text-muted">{detail}</p>
      </div>
      {children}
    </li>
  );
}
