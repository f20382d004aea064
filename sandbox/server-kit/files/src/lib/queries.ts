// How React Query behaves in this app.

import { MutationCache, QueryCache, QueryClient } from "@tanstack/react-query";
import { toast } from "@/components/ui";
import { ApiError } from "./api";

export const ACCOUNT_KEY = ["signed-in-account"];

export function isAccountQuery({ queryKey }: { queryKey: readonly unknown[] }): boolean {
  return queryKey[0] === ACCOUNT_KEY[0];
}

export function createQueryClient(): QueryClient {
  const client: QueryClient = new QueryClient({
    defaultOptions: {
      // Asking again does not change a refusal.
      queries: {
        retry: (failures, error) =>
          failures < 2 && !(error instanceof ApiError && error.status >= 400 && error.status < 500),
      },
      // Offline, a change has to fail in sight, and not wait in a page that may be closed.
      mutations: { networkMode: "always" },
    },
    queryCache: new QueryCache({
      onError(error, query) {
        const hasSessionEnded = error instanceof ApiError && error.status === 401 && !isAccountQuery(query);
        if (hasSessionEnded) void client.invalidateQueries({ queryKey: ACCOUNT_KEY });
      },
    }),
    mutationCache: new MutationCache({
      onError(error, _variables, _result, mutation) {
        if (!mutation.meta?.showsOwnError) toast.error(error.message);
        // A refusal often means that the page is out of date.
        void client.invalidateQueries();
      },
      // Loading again whatever is on the screen is simpler than knowing what each change touches.
      onSuccess: () => client.invalidateQueries(),
    }),
  });
  return client;
}
