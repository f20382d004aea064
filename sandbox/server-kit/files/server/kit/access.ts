// Who may call a route. Each needs a signed-in user, unless its first handler is `anyone` or `task`.

import type { Context, MiddlewareHandler } from "hono";
import { matchedRoutes } from "hono/route";
import type { Role } from "../roles.ts";
import { authFor, passOnCookies } from "./auth.ts";
import { TASK_TOKEN } from "./env.ts";
import { refuse } from "./errors.ts";
import type { User } from "./tables.ts";
import { isSameToken } from "./tokens.ts";

const signedIn = new WeakMap<Context, User>();

export function optionalUser(c: Context): User | undefined {
  return signedIn.get(c);
}

export function currentUser(c: Context): User {
  return optionalUser(c) ?? refuse(401, "Please sign in.");
}

export function hasRole(user: User, ...roles: Role[]): boolean {
  return user.role === "admin" || roles.includes(user.role);
}

/** Opens a route to visitors who are not signed in. */
export const anyone: MiddlewareHandler = (_c, next) => next();

/** Makes a route a scheduled task, which only the holder of TASK_TOKEN can run. */
export const task: MiddlewareHandler = (c, next) => {
  const given = c.req.header("authorization") ?? "";
  if (!TASK_TOKEN || !isSameToken(given, `Bearer ${TASK_TOKEN}`)) refuse(401, "Only the schedule can run this.");
  return next();
};

/** Keeps a route for admins and for those who have one of these roles. */
export function role(...roles: Role[]): MiddlewareHandler {
  return (c, next) => {
    if (!hasRole(currentUser(c), ...roles)) refuse(403, "You are not allowed to do that.");
    return next();
  };
}

export const privateByDefault: MiddlewareHandler = async (c, next) => {
  if (c.req.header("cookie")) await readSession(c);
  if (!isOpen(c)) currentUser(c);
  await next();
};

async function readSession(c: Context): Promise<void> {
  const { headers, response } = await authFor(c).getSession({ headers: c.req.raw.headers, returnHeaders: true });
  if (!response) return;
  // A session that is in use is extended.
  passOnCookies(c, headers);
  const { id, name, email, role } = response.user;
  signedIn.set(c, { id, name, email, role });
}

/** Only the route that will answer counts, so an open `/notes/:id` does not open a `/notes/mine` that precedes it. */
function isOpen(c: Context): boolean {
  for (const { method, handler } of matchedRoutes(c)) {
    if (handler === anyone || handler === task) return true;
    const isSharedMiddleware = method === "ALL" && handler.length > 1;
    if (!isSharedMiddleware) return false;
  }
  return false;
}
