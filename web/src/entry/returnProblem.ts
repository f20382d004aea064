import { useSearchParams } from "wouter";

const OIDC_FAILED = "Single sign-on didn’t work. Try again, and tell an admin if it keeps happening.";

const PROBLEMS = new Map([
  ["failed", "That sign-in link didn’t work. Use the latest one that Siesta printed, or paste its token."],
  ["oidc_failed", OIDC_FAILED],
  ["signup_closed", "No account is linked to that identity. Ask an admin for an invitation."],
  [
    "invalid_invitation",
    "That invitation is used, withdrawn, expired or for another email. Ask an admin for a new one.",
  ],
  ["email_taken", "An account has that email. Sign in with its password, then link single sign-on from Account."],
  ["no_email", "Your provider gave no email. Add one to your profile there, then try again."],
  ["identity_taken", "That identity is already linked to another account."],
  ["disabled", "That account is disabled. An admin can enable it again."],
]);

/** A sign-in that goes by redirects can only report a failure in the address. */
export function useReturnProblem() {
  const code = useSearchParams()[0].get("signin");
  return { code, message: code === null ? null : (PROBLEMS.get(code) ?? OIDC_FAILED) };
}
