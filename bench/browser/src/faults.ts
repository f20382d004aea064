// Whose fault it is decides everything: the app's fails one check, and any other error ends the run with no score.

import { stripVTControlCharacters } from "node:util";

/** The message is a clause that says what was seen. */
export class AppFault extends Error {}

export function clip(text: string, length = 200): string {
  const line = text.replace(/\s+/g, " ").trim();
  return (line.length > length ? `${line.slice(0, length)}…` : line).toWellFormed();
}

/** Without Playwright's name for the call, or its log. */
export function summarize(error: unknown): string {
  const message = stripVTControlCharacters(error instanceof Error ? error.message : String(error));
  return clip(
    message
      .split("\n", 1)
      .join("")
      .replace(/^\w+\.\w+: (Error: )?/, ""),
    300,
  );
}
