// The files that are flows by their name, whatever a config says.

import { globSync, readFileSync } from "node:fs";

export function flowFiles(): string[] {
  return globSync("e2e/**/*.e2e.ts", { exclude: ["**/node_modules/**"] }).toSorted();
}

/** An estimate, for setting a time limit before anything has run. */
export function countFlows(files: string[]): number {
  return files.flatMap((file) => readFileSync(file, "utf8").match(/\btest\(/g) ?? []).length;
}
