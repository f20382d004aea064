// The project's package.json, and npm, for the commands that add something to a project.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { tail } from "./text.ts";

const OTHER_LOCK_FILES = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

export interface Manifest {
  scripts?: Record<string, string>;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  siesta?: { files?: unknown };
}

export function readManifest(file = "package.json"): Manifest {
  // Unlike `readFileSync`, a decoder drops a byte order mark, which npm allows.
  return JSON.parse(new TextDecoder().decode(readFileSync(file))) as Manifest;
}

export function npm(...words: string[]): void {
  const { status, stderr, error } = spawnSync("npm", words, { encoding: "utf8" });
  if (status !== 0) throw new Error(`\`npm ${words.join(" ")}\` failed:\n${tail(error?.message ?? stderr, 2_000)}`);
}

/** What to add to the report of an install, in a project that another package manager keeps. */
export function otherLockWarning(): string {
  const otherLock = OTHER_LOCK_FILES.find((file) => existsSync(file));
  return otherLock ? ` That was with npm, so ${otherLock} may need updating.` : "";
}
