// What flows need for an app with accounts.

import { randomUUID } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { APIResponse, Page } from "@playwright/test";
import type { Role } from "../server/roles.ts";

const MAIL_TIMEOUT_MS = 8_000;

export type Account = { id: string; name: string; email: string; password: string };
export type Mail = { to: string[]; from: string; subject: string; text: string; html: string | null; at: string };

/** All flows share one database, so each needs names of its own. */
export function unique(name: string): string {
  return `${name} ${randomUUID().slice(0, 6)}`;
}

/** Makes an account, signs the page in to it, and opens the front page. */
export async function signUp(
  page: Page,
  { name = unique("Visitor"), role }: { name?: string; role?: Role } = {},
): Promise<Account> {
  const account = await createAccount(page, name);
  if (role === "admin") {
    await becomeAdmin(page);
  } else if (role) {
    await createAccount(page, unique("Admin"));
    await becomeAdmin(page);
    await accepted(page.request.put(`/api/admin/people/${account.id}/role`, { data: { role } }));
    await accepted(page.request.post("/api/account/sign-in", { data: account }));
  }
  await page.goto("/");
  return account;
}

/** Another person's page, with cookies of its own. It closes with `page`. */
export async function newVisitor(page: Page): Promise<Page> {
  const browser = page.context().browser();
  if (!browser) throw new Error("This page has no browser to open another in.");
  const context = await browser.newContext();
  page.once("close", () => void context.close().catch(() => {}));
  return context.newPage();
}

/** The path that makes whoever opens it an admin, once. */
export function adminLink(): string {
  return readFileSync(path.join(process.env.DATA_DIR || "data", "admin-link"), "utf8").trim();
}

/** Waits for mail to this address, and gives the latest. Its `link` is the first in the text, ready for `page.goto`. */
export async function mailTo(address: string, subject = ""): Promise<Mail & { link: string }> {
  const outbox = process.env.MAIL_OUTBOX;
  if (!outbox) throw new Error("MAIL_OUTBOX is not set, so there is no mail to read.");
  const deadline = Date.now() + MAIL_TIMEOUT_MS;
  while (Date.now() < deadline) {
    const files = globSync("*.json", { cwd: outbox }).toSorted();
    const mails = files.map((file) => JSON.parse(readFileSync(path.join(outbox, file), "utf8")) as Mail);
    const mail = mails.findLast((each) => each.to.includes(address) && each.subject.includes(subject));
    // The flow may reach the app at another origin than the one in its mail.
    if (mail) return { ...mail, link: mail.text.match(/https?:\/\/[^/\s]+(\/\S*)/)?.[1] ?? "" };
    await sleep(100);
  }
  throw new Error(`No mail came for ${address}.`);
}

/** Runs a scheduled task now. */
export async function runTask(page: Page, route: string): Promise<void> {
  await accepted(page.request.post(route, { headers: { authorization: `Bearer ${process.env.TASK_TOKEN}` } }));
}

async function createAccount(page: Page, name: string): Promise<Account> {
  const data = { name, email: `${randomUUID().slice(0, 8)}@example.com`, password: randomUUID() };
  const response = await accepted(page.request.post("/api/account/sign-up", { data }));
  const { id } = (await response.json()) as { id: string };
  return { id, ...data };
}

async function becomeAdmin(page: Page): Promise<void> {
  await accepted(page.request.post("/api/account/become-admin", { data: { code: adminLink().split("#")[1] } }));
}

async function accepted(request: Promise<APIResponse>): Promise<APIResponse> {
  const response = await request;
  if (!response.ok()) throw new Error(`${response.url()} answered ${response.status()}: ${await response.text()}`);
  return response;
}
