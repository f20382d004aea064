// Better Auth, which keeps passwords and sessions. Its own HTTP routes are not served: ours call it.

import { hash } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { drizzleAdapter } from "better-auth/adapters/drizzle";
import { betterAuth } from "better-auth/minimal";
import { eq } from "drizzle-orm";
import type { Context } from "hono";
import { ROLES } from "../roles.ts";
import { db } from "./database.ts";
import { APP_URL, DATA_DIR } from "./env.ts";
import { logError } from "./errors.ts";
import { writeDurably } from "./files.ts";
import { authCredentials, authSessions, authVerifications, users } from "./tables.ts";
import { newToken } from "./tokens.ts";
import { isHttps } from "./visitor.ts";

const SESSION_SECONDS = 30 * 24 * 60 * 60;
const SECRET_FILE = path.join(DATA_DIR, "secret");

if (!existsSync(SECRET_FILE)) await writeDurably(SECRET_FILE, newToken());
const secret = readFileSync(SECRET_FILE, "utf8");

/** Cookies ignore ports, so two apps on one host need different names for theirs. */
const COOKIE = `session-${hash("sha256", secret).slice(0, 8)}`;

function createAuth(cookie: { name: string; attributes: { secure: boolean } }) {
  return betterAuth({
    secret,
    baseURL: APP_URL,
    database: drizzleAdapter(db, {
      provider: "sqlite",
      schema: { user: users, session: authSessions, account: authCredentials, verification: authVerifications },
    }),
    user: { additionalFields: { role: { type: [...ROLES], defaultValue: ROLES[0], input: false } } },
    session: { expiresIn: SESSION_SECONDS },
    verification: { storeIdentifier: "hashed" },
    emailAndPassword: {
      enabled: true,
      revokeSessionsOnPasswordReset: true,
      async onPasswordReset({ user }) {
        await db.delete(authVerifications).where(eq(authVerifications.value, user.id));
      },
    },
    advanced: { useSecureCookies: false, cookies: { session_token: cookie } },
    telemetry: { enabled: false },
    logger: {
      // It also logs each wrong password, which is no fault of the app's.
      log(_level, message, ...details: unknown[]) {
        const error = details.find((detail) => detail instanceof Error);
        if (error) logError(`Better Auth (${message})`, error);
      },
    },
  });
}

export const auth = createAuth({ name: COOKIE, attributes: { secure: false } });
/** A neighbouring subdomain cannot set a cookie whose name has this prefix, but only HTTPS allows it. */
const secureAuth = createAuth({ name: `__Host-${COOKIE}`, attributes: { secure: true } });

/** The same app may be reached both with and without HTTPS. */
export function authFor(c: Context) {
  return isHttps(c) ? secureAuth.api : auth.api;
}

export function passOnCookies(c: Context, headers: Headers): void {
  for (const cookie of headers.getSetCookie()) c.header("set-cookie", cookie, { append: true });
}
