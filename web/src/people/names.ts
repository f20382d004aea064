import { useQuery } from "@tanstack/react-query";
import type { Account, Invitation, UserId } from "@/api/generated";
import { accountsQuery } from "@/api/queries";
import { formatMoment } from "@/lib/format";

export const nameOf = ({ email, operator }: Account) => email ?? (operator ? "The operator" : "No email");

export function useAccount(id: UserId | null) {
  return useQuery({ ...accountsQuery, refetchOnMount: false }).data?.users.find(({ userId }) => userId === id);
}

/** How long an invitation or a reset link lasts, and who made it. */
export function useLinkDetail({ madeBy, expiresAt }: Pick<Invitation, "madeBy" | "expiresAt">) {
  const maker = useAccount(madeBy);
  const until = `Until ${formatMoment(expiresAt)}`;
  return maker ? `${until}, from ${maker.email ?? "the operator"}` : until;
}
