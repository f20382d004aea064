import { Button } from "./Button";
import { Mark } from "./Logo";
import type { ReactNode } from "react";

/** Fills a space that has nothing else to show. */
export function Placeholder({ title, text, children }: { title: string; text?: string; children?: ReactNode }) {
  return (
    <div className="flex h-full min-h-48 flex-col items-center justify-center gap-1 p-8 text-center">
      <Mark className="mb-2 size-12" />
      <h2 className="heading text-xl">{title}</h2>
      {text && <p className="max-w-xs text-balance wrap-anywhere text-muted">{text}</p>}
      {children && <div className="mt-4 flex gap-2">{children}</div>}
    </div>
  );
}

export function Loading() {
  return (
    <output aria-label="Loading" className="flex h-full min-h-48 items-center justify-center">
      <Mark className="size-10 animate-pulse" />
    </output>
  );
}

/** Stands in for the data of a query that has none: not yet, or because it failed. */
export function Unloaded({ query }: { query: { error: Error | null; refetch: () => unknown } }) {
  if (!query.error) return <Loading />;
  return (
    <Placeholder title="That didn’t load" text={query.error.message}>
      <Button onClick={() => query.refetch()}>Try again</Button>
    </Placeholder>
  );
}
