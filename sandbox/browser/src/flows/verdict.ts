// Decides what a run of Playwright says about the app. It throws if the run says nothing.

import type { Check } from "../protocol.ts";
import type { App } from "../serve/mod.ts";
import { clip, tail } from "../text.ts";
import { flowFiles } from "./files.ts";
import { describeFailures, failureOutput, normalize, withoutTimings } from "./output.ts";
import { listTried } from "./pictures.ts";
import type { Run } from "./playwright.ts";
import { type Flow, flowsOf } from "./report.ts";

export const NO_FLOWS = "The project has no flows.";
const BROWSER_FAULT = /browserType\.launch:|while setting up "browser"|worker process exited .*signal=SIGKILL/;
const GLOBAL_TIMEOUT = /Timed out waiting [\d.]+s for the .* to run/;

export function verdictOf(run: Run, app: App, pictures: string, timeoutMs: number): Check {
  const { exit, report } = run;
  if (exit.status === "killed") throw new Error("The flows were killed, perhaps for lack of memory.");
  if (!report) {
    const problem = exit.status === "timed out" ? "did not end" : "ended before Playwright ran any flow";
    const output = tail(withoutTimings(normalize(exit.output, app.url)), 4_000);
    return { name: "e2e", outcome: "failed", output: `\`npm run e2e\` ${problem}.\n\n${output}`.trim() };
  }

  const flows = flowsOf(report);
  const failed = flows.filter(({ outcome }) => outcome === "failed");
  const fault = failed.find(({ lastError }) => BROWSER_FAULT.test(lastError));
  if (fault) throw new Error(`Chromium could not run the flows: ${clip(normalize(fault.lastError, app.url), 1_500)}`);
  if (run.browserDied && exit.status !== "passed") throw new Error("Chromium died while it ran the flows.");

  const errors = report.errors.map(({ message, value, snippet }) => `${message ?? value}\n${snippet ?? ""}`);
  const problems = errors
    .filter((error) => !GLOBAL_TIMEOUT.test(error))
    .slice(0, 3)
    .map((error) => clip(normalize(error, app.url), 1_500));
  // An error in loading one file keeps all the others from running.
  if (errors.length === 0) problems.push(...describeMissed(flows));
  if (failed.length > 0) problems.push(...describeFailures(failed, flows.length, app.url));
  if (problems.length === 0 && errors.length > 0) problems.push(describeOverrun(flows, timeoutMs));
  if (problems.length === 0 && exit.status === "failed") {
    problems.push(`\`npm run e2e\` failed.\n${tail(withoutTimings(normalize(exit.output, app.url)), 4_000)}`);
  }
  if (problems.length === 0 && flows.length === 0) return { name: "e2e", outcome: "absent", output: NO_FLOWS };

  const tried = listTried(flows, pictures);
  const advice = flows.filter(({ flaky }) => flaky).map((flow) => describeFlaky(flow, app.url));
  const check: Check = { name: "e2e", outcome: "passed", output: "", tried };
  if (advice.length > 0) check.advice = advice.slice(0, 5);
  if (problems.length > 0) {
    if (app.ended?.()) problems.unshift(`The app's server ended (${app.ended()}) while the flows ran.`);
    const picture = tried.find(({ outcome }) => outcome === "failed")?.picture;
    return { ...check, outcome: "failed", output: failureOutput(problems, app.log()), picture };
  }
  const passed = flows.filter(({ outcome }) => outcome === "passed").length;
  if (passed === 0) return { ...check, outcome: "absent", output: "Every flow is skipped." };
  return { ...check, output: `Flows that passed: ${passed} of ${flows.length}.` };
}

function describeMissed(flows: Flow[]): string[] {
  const missed = flowFiles().filter((file) => !flows.some((flow) => flow.file === file));
  if (missed.length === 0) return [];
  return [
    `\`npm run e2e\` ran no test from ${clip(missed.join(", "), 400)}. Each such file has to hold a test, ` +
      "and neither the script nor Playwright's config (testDir, testMatch, testIgnore, grep) may leave it out.",
  ];
}

/** One flow that hangs is the project's fault. Many that are slow may only mean that the machine is busy. */
function describeOverrun(flows: Flow[], timeoutMs: number): string {
  // Playwright gives no duration for the flow that it cut off.
  const hung = flows.toSorted((a, b) => b.startedAt - a.startedAt)[0];
  if (!hung?.startedAt || Date.now() - hung.startedAt < timeoutMs / 2) {
    throw new Error(`The flows did not finish within ${timeoutMs / 1000} seconds, though none had failed.`);
  }
  return `Flow "${hung.title}" (${hung.file}:${hung.line}) took most of the time that all the flows have together.`;
}

function describeFlaky({ title, file, line, error }: Flow, appUrl: string): string {
  const cause = clip(normalize(error, appUrl).split("\n")[0] ?? "", 200);
  return `The flow "${title}" (${file}:${line}) passed only on its second run. The first ended with: ${cause}`;
}
