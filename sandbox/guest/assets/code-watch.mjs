// Starts a script's server again when it would go on running old code or old packages.

import { existsSync } from "node:fs";
import { restartBecause } from "./exit.mjs";
import { installedAt, stampOf } from "./file-stamps.mjs";

const POLL_MS = 300;
const RUNS_A_FILE = /(^|[\s&;])(node|tsx|ts-node)\s/;
const HAS_A_WATCHER = /\bwatch\b|nodemon|\bvite\b/;
const NOT_SERVER_CODE = ["node_modules", "data", "dist", "build", "coverage", "public", "e2e"];

/**
 * @param {string} reason
 * @param {() => unknown} stamp
 */
function restartWhenChanged(reason, stamp) {
  const running = stamp();
  setInterval(() => {
    if (stamp() !== running) restartBecause(reason);
  }, POLL_MS);
}

/**
 * What a script installs, compiles or generates before it starts its server is no change.
 * @param {string} command
 * @param {boolean} hasPreScript
 * @returns {() => void} To be called once the server listens, and before the preview shows it.
 */
export function exitWhenCodeChanges(command, hasPreScript) {
  const watchPackages = () => restartWhenChanged("The packages changed.", installedAt);
  if (!RUNS_A_FILE.test(command) || HAS_A_WATCHER.test(command)) return watchPackages;
  // A folder with a page of its own is the browser's code, which is reloaded without a restart.
  const skipped = existsSync("client/index.html") ? [...NOT_SERVER_CODE, "client"] : NOT_SERVER_CODE;
  const stamp = () => stampOf("**/*.{js,mjs,cjs,ts,mts,cts}", skipped);
  const watchCode = () => restartWhenChanged("The code changed.", stamp);
  const preparesCode = hasPreScript || /&&|;/.test(command);
  if (!preparesCode) watchCode();
  return () => {
    watchPackages();
    if (preparesCode) watchCode();
  };
}
