// Starts a Chromium that reaches nothing but loopback.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Browser } from "playwright-core";
import { DISABLE_FEATURES } from "./features.ts";
import { clip, messageOf } from "./text.ts";

export const NO_CHROMIUM =
  "There is no Chromium to open the app in. Set SIESTA_CHROMIUM to the path of one, or run `siesta doctor`.";
const LAUNCH_TIMEOUT_MS = 40_000;

export function chromiumFlags(): string[] {
  return [
    // Outside hosts fail at once. Unlike intercepting requests, this also holds for redirects, sockets and workers.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE ::1",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    // An app that takes memory without end loses its own tab before the machine runs out.
    "--js-flags=--max-old-space-size=1024",
    // WebGL, sound and the camera must not throw here when they would work for a person.
    "--disable-gpu",
    "--enable-unsafe-swiftshader",
    "--autoplay-policy=no-user-gesture-required",
    "--use-fake-device-for-media-stream",
    "--use-fake-ui-for-media-stream",
    DISABLE_FEATURES,
  ];
}

/** Playwright ends the browser when this process exits, if it has not been closed by then. */
export async function launch(): Promise<Browser> {
  const executablePath = process.env.CHROMIUM;
  if (!executablePath) throw new Error(NO_CHROMIUM);
  const { chromium } = await import("playwright-core");
  // Chromium writes outside its profile too, and the home folder may be read-only.
  const home = mkdtempSync(path.join(tmpdir(), "chromium-"));
  try {
    return await chromium.launch({
      executablePath,
      args: chromiumFlags(),
      env: { ...process.env, HOME: home, XDG_CONFIG_HOME: home, XDG_CACHE_HOME: home },
      // The sandbox that this runs in is the confinement.
      chromiumSandbox: false,
      timeout: LAUNCH_TIMEOUT_MS,
    });
  } catch (error) {
    throw new Error(`Chromium would not start: ${clip(messageOf(error), 1500)}`, { cause: error });
  } finally {
    // Registered after Playwright's own handler, so that Chromium has gone by then.
    process.once("exit", () => removeIfPossible(home));
  }
}

function removeIfPossible(folder: string): void {
  try {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  } catch {
    // A temporary folder that stays behind harms no verdict.
  }
}
