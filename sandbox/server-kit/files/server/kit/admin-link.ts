// The way to a first admin: DATA_DIR/admin-link holds a link that works once, which only the app's owner can read.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { eq } from "drizzle-orm";
import { db } from "./database.ts";
import { DATA_DIR } from "./env.ts";
import { refuse } from "./errors.ts";
import { writeDurably } from "./files.ts";
import { type User, users } from "./tables.ts";
import { isSameToken, newToken } from "./tokens.ts";

const FILE = path.join(DATA_DIR, "admin-link");

const linkWith = (code: string) => `/become-admin#${code}`;
const renew = () => writeDurably(FILE, linkWith(newToken()));

if (!existsSync(FILE)) await renew();

/** The transaction keeps two visitors from using one code. */
export function becomeAdmin(user: User, code: string): Promise<void> {
  return db.transaction(async (tx) => {
    if (!isSameToken(linkWith(code), readFileSync(FILE, "utf8").trim())) {
      refuse(403, "This link has been used, or is not complete. Get a new one where you got this one.");
    }
    await tx.update(users).set({ role: "admin" }).where(eq(users.id, user.id));
    await renew();
  });
}
