import type { UseQueryResult } from "@tanstack/react-query";
import { CircleAlert } from "lucide-react";
import type { ReactNode } from "react";
import { Button, EmptyState } from "@/components/ui";

type LoadedProps<Data> = { query: UseQueryResult<Data>; children: (data: Data) => ReactNode };

/** Shows a query's data, or else that it is loading or why it failed. */
export function Loaded<Data>({ query, children }: LoadedProps<Data>) {
  if (query.data !== undefined) return children(query.data);
  if (!query.error) return <p className="py-12 text-center text-sm text-muted-foreground">Loading…</p>;

  const retry = (
    <Button variant="outline" onClick={() => void query.refetch()}>
      Try again
    </Button>
  );
  return (
    <EmptyState
      icon={<CircleAlert />}
      title="This could not be loaded"
      description={query.error.message}
      action={retry}
    />
  );
}
