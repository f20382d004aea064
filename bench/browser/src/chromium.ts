// Starts a Chromium that can reach one origin, and watches for its end.

import { type Browser, chromium } from "playwright-core";
import { DISABLE_FEATURES } from "../../../sandbox/browser/src/features.ts";
import { summarize } from "./faults.ts";
import type { Request } from "./protocol.ts";

function flags(url: URL): string[] {
  const address = `${url.hostname}:${url.port || (url.protocol === "https:" ? 443 : 80)}`;
  return [
    // Unlike intercepting requests, this also holds for redirects, sockets and workers.
    `--host-resolver-rules=MAP ${address} ${address}, MAP * ~NOTFOUND`,
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // An app that takes memory without end loses its own tab before the machine runs out.
    "--js-flags=--max-old-space-size=1024",
    "--disable-gpu",
    DISABLE_FEATURES,
  ];
}

export async function launch(request: Request): Promise<Browser> {
  const options = { executablePath: request.chromium, args: flags(new URL(request.url)), timeout: request.patienceMs };
  const start = (chromiumSandbox: boolean) => chromium.launch({ ...options, chromiumSandbox });
  try {
    // Chromium's sandbox cannot run as root, or where user namespaces are off.
    return await (process.getuid?.() === 0 ? start(false) : start(true).catch(() => start(false)));
  } catch (error) {
    throw new Error(`Chromium would not start: ${summarize(error)}`, { cause: error });
  }
}

/** Rejects once Chromium is gone, or something outside it has ended a page's process. */
export async function loss(browser: Browser): Promise<never> {
  const { promise, resolve } = Promise.withResolvers<string>();
  browser.on("disconnected", () => resolve("Chromium ended before the checks did."));
  const session = await browser.newBrowserCDPSession();
  session.on("Target.targetCrashed", ({ status }) => {
    if (status === "killed") resolve("Something outside Chromium ended a page's process.");
  });
  await session.send("Target.setDiscoverTargets", { discover: true });
  throw new Error(await promise);
}
