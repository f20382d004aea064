/** Whoever signs up gets the first role. An admin gives out the others, and passes every check of a role. */
export const ROLES = ["member", "staff", "admin"] as const;

export type Role = (typeof ROLES)[number];
