// Words a failure for the model that repairs it. The same failure has to read the same on every run.

import { stripVTControlCharacters } from "node:util";
import { shortenCallLogs } from "../call-log.ts";
import { clip, count, tail } from "../text.ts";
import type { Flow } from "./report.ts";

const MAX_OUTPUT_LENGTH = 5_900;
const MAX_LOG_LENGTH = 1_000;
const MAX_DESCRIBED = 3;

/** Takes out colours, and whatever differs between two runs: ports, temporary paths and counts of retries. */
export function normalize(text: string, appUrl: string): string {
  return shortenCallLogs(stripVTControlCharacters(text))
    .replaceAll(appUrl, "APP_URL")
    .replaceAll(`file://${process.cwd()}/`, "")
    .replaceAll(`${process.cwd()}/`, "")
    .replace(/siesta-\d+\.config/g, "playwright.config")
    .replace(/\/\S*\/siesta-flows-\w+\//g, "")
    .replace(/\n\s*\n/g, "\n")
    .trim();
}

export function withoutTimings(log: string): string {
  return log
    .replace(/\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.]*Z?|\b\d\d?:\d\d:\d\d[\d.]*( [AP]M)?/g, "TIME")
    .replace(/ ?\(\d[\d.]* ?m?s\)| \d[\d.]* ?ms\b/g, "");
}

/** The problems are cut short before the server's log is, because its end often holds the cause. */
export function failureOutput(problems: string[], serverLog: string): string {
  const log = serverLog ? `\n\nThe end of the server's log:\n${tail(withoutTimings(serverLog), MAX_LOG_LENGTH)}` : "";
  return clip(problems.join("\n\n"), MAX_OUTPUT_LENGTH - log.length) + log;
}

export function describeFailures(failed: Flow[], total: number, appUrl: string): string[] {
  const described = failed.slice(0, MAX_DESCRIBED);
  const share = Math.floor((MAX_OUTPUT_LENGTH - MAX_LOG_LENGTH - 500) / described.length);
  const parts = described.map(({ title, file, line, error, snapshot }) => {
    const heading = `Flow "${clip(title, 200)}" (${file}:${line})`;
    const text = clip(`${heading}\n${normalize(error, appUrl)}`, snapshot ? Math.floor(share * 0.6) : share);
    if (!snapshot) return text;
    return clip(`${text}\nThe page at that moment:\n${normalize(snapshot, appUrl)}`, share);
  });
  const others = failed.slice(MAX_DESCRIBED).map(({ title }) => `"${title}"`);
  if (others.length > 0) parts.push(clip(`Also failed: ${others.join(", ")}`, 400));
  return [`${failed.length} of ${count(total, "flow")} failed.`, ...parts];
}
