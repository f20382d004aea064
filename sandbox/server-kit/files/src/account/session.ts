// Who is signed in. This only decides what to show: the server decides what is allowed.

import { useQuery } from "@tanstack/react-query";
import { api, call } from "@/lib/api";
import { ACCOUNT_KEY } from "@/lib/queries";
import type { User } from "../../server/kit/tables.ts";
import type { Role } from "../../server/roles.ts";

export function useAccount() {
  // The shell has loaded it before any page is mounted.
  return useQuery({ queryKey: ACCOUNT_KEY, queryFn: () => call(api.account.$get()), refetchOnMount: false });
}

export function useUser(): User | undefined {
  return useAccount().data?.user ?? undefined;
}

export function hasRole(user: User | undefined, ...roles: Role[]): boolean {
  return user !== undefined && (user.role === "admin" || roles.includes(user.role));
}
