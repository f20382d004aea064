// Limits how often one address may call a route.

import { isIPv6 } from "node:net";
import type { MiddlewareHandler } from "hono";
import { refuse } from "./errors.ts";
import { addressOf } from "./visitor.ts";

export function rateLimit({ max, minutes }: { max: number; minutes: number }): MiddlewareHandler {
  const windows = new Map<string, { count: number; endsAt: number }>();

  return (c, next) => {
    const address = addressOf(c);
    if (!address) return next();

    const now = Date.now();
    // A map keeps its order, so the windows that have ended come first.
    for (const [key, { endsAt }] of windows) {
      if (endsAt > now) break;
      windows.delete(key);
    }
    const network = networkOf(address);
    const window = windows.get(network) ?? { count: 0, endsAt: now + minutes * 60_000 };
    windows.set(network, window);
    window.count += 1;
    if (window.count > max) {
      c.header("retry-after", String(Math.ceil((window.endsAt - now) / 1000)));
      refuse(429, "That was too many tries. Wait a few minutes, and try again.");
    }
    return next();
  };
}

/** One IPv6 visitor can use any address that begins with the same four groups. */
function networkOf(address: string): string {
  if (!isIPv6(address) || address.includes(".")) return address;
  const [start = [], end = []] = address.split("::").map((part) => part.split(":").filter(Boolean));
  const zeros = Array<string>(8 - start.length - end.length).fill("0");
  return [...start, ...zeros, ...end].slice(0, 4).join(":");
}
