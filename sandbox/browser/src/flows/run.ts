// The flows check: serves the app, and runs the project's `e2e` script against it.

import { mkdtempSync } from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Check, Request } from "../protocol.ts";
import { type App, DoesNotStart, serve } from "../serve/mod.ts";
import { clip, tail } from "../text.ts";
import { runScript } from "./command.ts";
import { countFlows, flowFiles } from "./files.ts";
import { failureOutput, normalize, withoutTimings } from "./output.ts";
import { runPlaywright } from "./playwright.ts";
import { type PlaywrightCommand, playwrightCommandOf, readScript } from "./script.ts";
import { NO_FLOWS, verdictOf } from "./verdict.ts";

const MIN_TIMEOUT_MS = 300_000;
const MAX_TIMEOUT_MS = 800_000;
const TIME_PER_FLOW_MS = 15_000;

export async function runFlows(request: Request): Promise<Check> {
  const script = readScript();
  if (!script) {
    if (flowFiles().length === 0) return { name: "e2e", outcome: "absent", output: NO_FLOWS };
    return failure("There are flows in e2e/, but package.json has no `e2e` script to run them. Run `setup-flows`.");
  }
  const command = playwrightCommandOf(script);
  if (command && process.env.CHROMIUM_TURNED_OFF !== undefined) {
    return { name: "e2e", outcome: "absent", output: "The browser is turned off, so no flow was run." };
  }

  let app: App;
  try {
    app = await serve(request.serving);
  } catch (error) {
    if (error instanceof DoesNotStart) return failure(clip(error.message, 5_900));
    throw error;
  }
  try {
    return command ? await checkPlaywright(command, app, request) : await checkOtherScript(app);
  } finally {
    await app.stop();
  }
}

async function checkPlaywright(command: PlaywrightCommand, app: App, request: Request): Promise<Check> {
  const timeoutMs = Math.min(Math.max(countFlows(flowFiles()) * TIME_PER_FLOW_MS, MIN_TIMEOUT_MS), MAX_TIMEOUT_MS);
  // Flows that ran side by side would see each other's data on a server.
  const workers = request.serving.kind === "files" ? "the project's" : "one";
  const scratch = mkdtempSync(path.join(tmpdir(), "siesta-flows-"));
  try {
    const run = await runPlaywright(command, { appUrl: app.url, workers, timeoutMs, scratch });
    return verdictOf(run, app, request.pictures, timeoutMs);
  } finally {
    // A temporary folder that stays behind harms no verdict.
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}

async function checkOtherScript(app: App): Promise<Check> {
  const deadline = performance.now() + MIN_TIMEOUT_MS;
  const attempt = () => runScript([], { APP_URL: app.url }, deadline - performance.now());
  const passed: Check = { name: "e2e", outcome: "passed", output: "`npm run e2e` passed.", tried: [] };

  const first = await attempt();
  if (first.status === "passed") return passed;
  const second = first.status === "timed out" ? first : await attempt();
  if (second.status === "passed") return { ...passed, advice: ["`npm run e2e` passed only on its second run."] };
  if (second.status === "killed") throw new Error("`npm run e2e` was killed, perhaps for lack of memory.");

  const problem = first.status === "timed out" ? `did not end within ${MIN_TIMEOUT_MS / 1000} seconds` : "failed";
  const output = tail(withoutTimings(normalize(first.output, app.url)), 4_500) || "It printed nothing.";
  return failure(failureOutput([`\`npm run e2e\` ${problem}.`, output], app.log()));
}

function failure(output: string): Check {
  return { name: "e2e", outcome: "failed", output, tried: [] };
}
