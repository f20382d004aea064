import { skipToken, useQuery } from "@tanstack/react-query";
import type { LinkKind } from "@/api/generated";
import { hasStatus } from "@/api/http";
import { api } from "@/api/routes";

/** Asks at once whether a link still works, so that nobody fills in a form for nothing. */
export function useLinkCheck(kind: LinkKind, code: string) {
  const { data, error, isLoading } = useQuery({
    queryKey: ["link", kind, code],
    queryFn: code ? () => api.checkLink({ kind, code }) : skipToken,
    staleTime: Infinity,
    retry: false,
    refetchOnWindowFocus: false,
  });
  // If the server cannot be asked, the form is shown, and says what is wrong when it is sent.
  const refusal = hasStatus(error, 403) ? error?.message : undefined;
  return { isLoading, email: data?.email ?? undefined, refusal };
}
