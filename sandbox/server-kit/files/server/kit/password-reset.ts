// Links that let someone choose a new password.

import { eq } from "drizzle-orm";
import { auth } from "./auth.ts";
import { db } from "./database.ts";
import { logError, refuse } from "./errors.ts";
import { canSendMail, linkTo, sendMail } from "./mail.ts";
import { users } from "./tables.ts";
import { newToken } from "./tokens.ts";

/** Better Auth would mail the link itself, but it hides a failure to send. It still redeems the token. */
export async function createResetLink(userId: string, hours: number): Promise<string> {
  const token = newToken();
  const { internalAdapter } = await auth.$context;
  const expiresAt = new Date(Date.now() + hours * 3_600_000);
  await internalAdapter.createVerificationValue({ identifier: `reset-password:${token}`, value: userId, expiresAt });
  // A fragment reaches no server's log.
  return linkTo(`/reset-password#${token}`);
}

/** An address with no account gets a mail too, so the answer is both true and the same for every address. */
export async function mailResetLink(email: string): Promise<void> {
  if (!canSendMail) refuse(409, "This app cannot send mail. Ask an admin for a reset link.");
  const user = await db.select({ id: users.id }).from(users).where(eq(users.email, email)).get();
  const advice = user
    ? `Open this link within an hour to choose a new password:\n\n${await createResetLink(user.id, 1)}`
    : "There is no account with this address. You may have signed up with another.";
  const text = `Someone asked to reset your password at ${new URL(linkTo("/")).host}. If it was not you, ignore this mail.\n\n${advice}\n`;
  try {
    await sendMail({ to: email, subject: "Reset your password", text });
  } catch (error) {
    logError("Mailing a reset link", error);
    refuse(503, "The mail could not be sent. Try again later, or ask an admin for a reset link.");
  }
}
