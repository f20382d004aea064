// Tries the project's `dev` script as its owner would run it, to tell its faults from those of Siesta's launcher.

import type { Check } from "../protocol.ts";
import { DoesNotStart } from "./app.ts";
import { inCheckout } from "./release.ts";
import { npmScript, runServer, statusOf } from "./script.ts";

const PAGE_TIMEOUT_MS = 30_000;

export async function tryDevScript(): Promise<Check> {
  let status: number | undefined;
  try {
    const app = await runServer({ command: npmScript("dev"), name: "dev", release: inCheckout(), mode: "development" });
    status = await statusOf(app.url, PAGE_TIMEOUT_MS);
    await app.stop();
  } catch (error) {
    if (!(error instanceof DoesNotStart)) throw error;
  }
  return { name: "preview", outcome: status !== undefined && status < 400 ? "passed" : "failed", output: "" };
}
