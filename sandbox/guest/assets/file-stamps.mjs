// Tells cheaply whether the project's files or packages have changed.

import { hash } from "node:crypto";
import { globSync, statSync } from "node:fs";
import path from "node:path";

/** What npm, pnpm, Yarn 1, later Yarns, Siesta and Bun each write once the packages are in place. */
const INSTALL_RECORDS = [
  "node_modules/.package-lock.json",
  "node_modules/.modules.yaml",
  "node_modules/.yarn-integrity",
  "node_modules/.yarn-state.yml",
  "node_modules/.siesta-installed",
  "bun.lock",
  "bun.lockb",
];

/** When packages were last installed, or 0. */
export function installedAt() {
  return Math.max(...INSTALL_RECORDS.map((file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0));
}

/**
 * @param {string} pattern
 * @param {string[]} skipped Names of folders, at any depth.
 */
export function stampOf(pattern, skipped) {
  const files = globSync(pattern, { exclude: (found) => skipped.includes(path.basename(found)) });
  return hash("sha1", files.map((file) => `${file} ${changedAt(file)}`).join());
}

/** @param {string} file */
function changedAt(file) {
  try {
    return statSync(file).mtimeMs;
  } catch {
    // It has just gone, or is a link that leads nowhere.
    return 0;
  }
}
