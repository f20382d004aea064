// Finds what the dev server's log has gained during a run.

import { readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { stripVTControlCharacters } from "node:util";
import { tail } from "../text.ts";

const MAX_SHOWN_LENGTH = 2_000;
/** Frames in packages and in Node itself say nothing about the app. */
const FOREIGN_FRAME = /^\s+at .*(node_modules\/|node:).*\n?/gm;
/** Vite says this of every new package. */
const ROUTINE =
  /^.*\[vite\].*(\[optimizer\]|dependenc(y|ies) optimized|optimized dependencies|hmr update|page reload).*\n?/gm;

/** The function that this returns describes the lines that have been written since. */
export function followServerLog(): () => string {
  const before = read();
  return () => {
    const now = read();
    // A log that no longer starts as it did has been truncated, so all of it is new.
    const gained = now.startsWith(before) ? now.slice(before.length) : now;
    const text = stripVTControlCharacters(gained).replace(FOREIGN_FRAME, "").replace(ROUTINE, "").trim();
    return text && `Server log:\n${tail(text, MAX_SHOWN_LENGTH)}`;
  };
}

function read(): string {
  try {
    return readFileSync(path.join(tmpdir(), "logs/server.log"), "utf8");
  } catch {
    return "";
  }
}
