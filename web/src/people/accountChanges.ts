// What an admin is asked before an account's rights change.

import type { AccountChanges } from "@/api/generated";
import type { Question } from "@/ui/Confirm";

export type AccountChange = Omit<Question, "onConfirm"> & { changes: AccountChanges };

export const promotion = (name: string): AccountChange => ({
  title: `Make ${name} an admin?`,
  description: "An admin can invite and disable people, set allowances, and get into their accounts with a reset link.",
  action: "Make admin",
  look: "primary",
  changes: { admin: true },
});

export const demotion = (name: string): AccountChange => ({
  title: `Remove ${name} as admin?`,
  description: "They keep their account. The invitations and reset links that they made stop working for good.",
  action: "Remove as admin",
  changes: { admin: false },
});

export const disabling = (name: string): AccountChange => ({
  title: `Disable ${name}?`,
  description:
    "They are signed out, their jobs end, and their published apps go offline until you enable them again. " +
    "Their projects are kept, but their API tokens are gone for good.",
  action: "Disable",
  changes: { disabled: true },
});
