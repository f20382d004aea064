import type { Role } from "@/api/generated";

const RANKS: Record<Role, number> = { viewer: 0, editor: 1, owner: 2 };

export const ROLE_LABELS: Record<Role, string> = { viewer: "Can view", editor: "Can edit", owner: "Owner" };

export const isAtLeast = (role: Role | undefined, needed: Role) => role !== undefined && RANKS[role] >= RANKS[needed];

/** Only the operator can be without an email. */
export const nameOf = (email: string | null) => email ?? "The operator";
