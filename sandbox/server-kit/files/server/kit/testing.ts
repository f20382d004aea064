// For the server's tests: calls to the routes, as one user or another.

import { randomUUID } from "node:crypto";
import { eq } from "drizzle-orm";
import { hc } from "hono/client";
import { ROLES, type Role } from "../roles.ts";
import { type Api, app } from "./app.ts";
import { auth } from "./auth.ts";
import { db } from "./database.ts";
import { users } from "./tables.ts";

/** With no headers, this is a visitor who has not signed in. */
export function testApi(headers: Record<string, string> = {}) {
  return hc<Api>("http://localhost/api", { fetch: app.request, headers });
}

export async function testUser(role: Role = ROLES[0]) {
  const body = { name: "Test", email: `${randomUUID()}@example.com`, password: randomUUID() };
  const { headers, response } = await auth.api.signUpEmail({ body, returnHeaders: true });
  const { id } = response.user;
  await db.update(users).set({ role }).where(eq(users.id, id));
  const cookie = headers
    .getSetCookie()
    .map((line) => line.split(";")[0])
    .join("; ");
  return { ...body, id, cookie, api: testApi({ cookie }) };
}
