// Runs a script that ends in `playwright test` with Siesta's browser and settings.

import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { JSONReport } from "@playwright/test/reporter";
import { chromiumFlags, NO_CHROMIUM } from "../chromium.ts";
import { type Exit, runScript } from "./command.ts";
import { writeWrapper } from "./config.ts";
import type { PlaywrightCommand } from "./script.ts";

/** Playwright stops by itself this long before it is killed, so that it still writes its report. */
const REPORTING_TIME_MS = 20_000;

export interface Settings {
  appUrl: string;
  workers: "one" | "the project's";
  timeoutMs: number;
  /** An empty folder, which holds the report's attachments afterwards. */
  scratch: string;
}

export interface Run {
  exit: Exit;
  report: JSONReport | undefined;
  browserDied: boolean;
}

export async function runPlaywright(command: PlaywrightCommand, settings: Settings): Promise<Run> {
  const { appUrl, timeoutMs, scratch } = settings;
  const reportFile = path.join(scratch, "report.json");
  const wrapper = writeWrapper(command, { appUrl, executablePath: writeLauncher(scratch), args: chromiumFlags() });
  const removeWrapper = () => rmSync(wrapper, { force: true });
  process.once("exit", removeWrapper);
  // These are flags because the last flag outranks both the config and the script's own flags.
  const flags = [
    `--config=${wrapper}`,
    `--output=${path.join(scratch, "results")}`,
    `--global-timeout=${timeoutMs - REPORTING_TIME_MS}`,
    "--reporter=json",
    "--retries=1",
    "--trace=off",
    "--forbid-only",
    "--pass-with-no-tests",
  ];
  if (settings.workers === "one") flags.push("--workers=1");
  // Older versions of Playwright know only the second name.
  const variables = {
    APP_URL: appUrl,
    PLAYWRIGHT_JSON_OUTPUT_FILE: reportFile,
    PLAYWRIGHT_JSON_OUTPUT_NAME: reportFile,
  };
  try {
    const exit = await runScript(flags, variables, timeoutMs);
    const report = existsSync(reportFile) ? (JSON.parse(readFileSync(reportFile, "utf8")) as JSONReport) : undefined;
    return { exit, report, browserDied: existsSync(path.join(scratch, "died")) };
  } finally {
    removeWrapper();
    process.off("exit", removeWrapper);
  }
}

/**
 * A flow's error reads the same whether the browser died or the flow closed its page, so a launcher notes a death.
 * It also gives Chromium a home folder, because the real one may be read-only.
 */
function writeLauncher(scratch: string): string {
  const chromium = process.env.CHROMIUM;
  if (!chromium) throw new Error(NO_CHROMIUM);
  const file = path.join(scratch, "launch");
  const lines = [
    "#!/bin/sh",
    `export HOME=${quote(scratch)}`,
    'export XDG_CONFIG_HOME="$HOME" XDG_CACHE_HOME="$HOME"',
    `${quote(chromium)} "$@" || : > "$HOME/died"`,
  ];
  writeFileSync(file, `${lines.join("\n")}\n`, { mode: 0o755 });
  return file;
}

function quote(word: string): string {
  return `'${word.replaceAll("'", "'\\''")}'`;
}
