// Where a request comes from. A proxy's headers count only when BEHIND_PROXY says that there is one.

import type { HttpBindings } from "@hono/node-server";
import type { Context, MiddlewareHandler } from "hono";
import { APP_URL, BEHIND_PROXY } from "./env.ts";
import { refuse } from "./errors.ts";

const LOOPBACK = ["127.0.0.1", "::1", "::ffff:127.0.0.1"];
const SAFE_METHODS = ["GET", "HEAD", "OPTIONS"];

/** The nearest proxy writes last. What stands before that may be the visitor's own invention. */
function forwarded(c: Context, name: "for" | "host" | "proto"): string | undefined {
  return BEHIND_PROXY ? c.req.header(`x-forwarded-${name}`)?.split(",").at(-1)?.trim() : undefined;
}

/** A program on this machine that came through no proxy, such as a test, has no address. */
export function addressOf(c: Context): string | undefined {
  const peer = (c.env as HttpBindings | undefined)?.incoming.socket.remoteAddress;
  if (peer && LOOPBACK.includes(peer) && !c.req.header("x-forwarded-for")) return undefined;
  return forwarded(c, "for") ?? peer;
}

export function isHttps(c: Context): boolean {
  return forwarded(c, "proto") === "https";
}

/** Refuses a change that another origin's page asks for. A SameSite cookie would still trust a neighbouring subdomain. */
export const sameOriginOnly: MiddlewareHandler = (c, next) => {
  if (!SAFE_METHODS.includes(c.req.method) && isCrossOrigin(c)) refuse(403, "This request came from another site.");
  return next();
};

function isCrossOrigin(c: Context): boolean {
  const site = c.req.header("sec-fetch-site");
  if (site) return site !== "same-origin" && site !== "none";
  // Over plain HTTP a browser sends only this header. A client that sends neither is no browser.
  const origin = c.req.header("origin");
  if (!origin || origin === APP_URL) return false;
  return URL.parse(origin)?.host !== (forwarded(c, "host") ?? c.req.header("host"));
}
