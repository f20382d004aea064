// The project's package.json, and npm, for the commands that add something to a project.

import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tail } from "./text.ts";

export interface Manifest {
  name?: string;
  version?: string;
  scripts?: Record<string, string>;
  dependencies?: Record<string, string>;
  devDependencies?: Record<string, string>;
  peerDependencies?: Record<string, string>;
  workspaces?: unknown;
  packageManager?: unknown;
  engines?: Record<string, unknown>;
  devEngines?: { packageManager?: unknown };
  pnpm?: unknown;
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
