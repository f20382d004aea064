// Runs the model's steps, and says where they went wrong.

import { existsSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { Script } from "node:vm";
import type { Page } from "playwright-core";
import { shortenCallLogs } from "../call-log.ts";
import { clip, messageOf } from "../text.ts";
import { TIMED_OUT, within } from "../time.ts";

const FILE_NAME = "browse-steps";
const HELPERS_FILE = "e2e/helpers.ts";

export interface Scope {
  page: Page;
  visitor(): Promise<Page>;
  look(page?: Page): Promise<void>;
  expect: unknown;
  helpers: unknown;
}

type Steps = (scope: Scope) => Promise<unknown>;

export function compile(source: string): Steps {
  // Steps that were copied from a flow may begin with its import.
  const body = source.replace(/^import .* from ["']@playwright\/test["'];?/gm, "");
  // The inner block lets a step declare one of these names again.
  const code = `(async ({ page, visitor, look, expect, helpers }) => {{\n${body}\n}})`;
  try {
    return new Script(code, { filename: FILE_NAME, lineOffset: -1 }).runInThisContext() as Steps;
  } catch (error) {
    throw new Error(`${describeFailure(error, source)}\nThe steps are not valid JavaScript, so none was run.`);
  }
}

/** Steps that do not use the flows' helpers must not fail for a mistake in them. */
export async function loadHelpers(source: string): Promise<unknown> {
  if (!/\bhelpers\b/.test(source) || !existsSync(HELPERS_FILE)) return undefined;
  return import(pathToFileURL(HELPERS_FILE).href);
}

export async function runSteps(steps: Steps, scope: Scope, timeoutMs: number): Promise<void> {
  // A step that lacks its `await` fails outside the steps' own promise.
  const stray = Promise.withResolvers<never>();
  process.on("unhandledRejection", stray.reject).on("uncaughtException", stray.reject);
  const result = await within(timeoutMs, Promise.race([steps(scope), stray.promise]));
  if (result === TIMED_OUT) throw new Error("The steps ran out of time.");
  if (result !== undefined) console.log(clip(typeof result === "string" ? result : inspect(result), 4_000));
}

export function describeFailure(error: unknown, source: string): string {
  const reason = clip(
    shortenCallLogs(messageOf(error))
      .replace(/\n\s*\n/g, "\n")
      .trim(),
    1_200,
  );
  const line = error instanceof Error ? error.stack?.match(new RegExp(`${FILE_NAME}:(\\d+)`))?.[1] : undefined;
  if (!line) return reason;
  const failedLine = source.split("\n")[Number(line) - 1];
  // The parser gave up in the code that wraps the steps, so its message names a bracket that is not theirs.
  if (failedLine === undefined) return "A bracket or a quote is never closed, or is closed twice.";
  return `Failed at line ${line}: ${clip(failedLine.trim(), 200)}\n${reason}`;
}
