// Sending mail through the server in SMTP_URL.

import { randomUUID } from "node:crypto";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { APP_LINK, MAIL_FROM, SMTP_URL } from "./env.ts";
import { writeDurably } from "./files.ts";

/** A visitor may be waiting, and Nodemailer's own limits are minutes long. */
const TIMEOUT_MS = 20_000;

type Mail = { to: string; subject: string; text: string; html?: string };

export const canSendMail = Boolean(SMTP_URL);

/** Resolves once the mail server has accepted the mail. Throws if it refuses, or if there is none. */
export async function sendMail({ to, subject, text, html }: Mail): Promise<void> {
  if (!SMTP_URL) throw new Error("No mail was sent, because SMTP_URL is not set.");
  if (SMTP_URL.startsWith("file:")) return saveToFolder(fileURLToPath(SMTP_URL), { to, subject, text, html });

  // Loading this at the start would slow down every wake of the app.
  const { createTransport } = await import("nodemailer");
  const timeouts = { connectionTimeout: TIMEOUT_MS, greetingTimeout: TIMEOUT_MS, socketTimeout: TIMEOUT_MS };
  const transport = createTransport({ url: SMTP_URL, ...timeouts });
  // As an object, `to` is one recipient whatever it holds.
  await transport.sendMail({ from: MAIL_FROM, to: { name: "", address: to }, subject, text, html });
}

/** Tests set SMTP_URL to a folder's `file:` address, and read the mail there. */
function saveToFolder(folder: string, { to, subject, text, html }: Mail): Promise<void> {
  const mail = { to: [to], from: MAIL_FROM, subject, text, html: html ?? null, at: new Date().toISOString() };
  return writeDurably(path.join(folder, `${Date.now()}-${randomUUID()}.json`), JSON.stringify(mail));
}

/** The whole address of one of the app's pages. It keeps the query of APP_LINK, which may be what lets a visitor in. */
export function linkTo(page: string): string {
  const base = new URL(APP_LINK);
  const link = new URL(page, base);
  for (const [name, value] of base.searchParams) link.searchParams.set(name, value);
  return link.href;
}
