// Starts a script's server again when it would go on running old code or old packages.

import { existsSync } from "node:fs";
import { restartBecause } from "./exit.mjs";
import { installedAt, stampOf } from "./file-stamps.mjs";
import { isOfChild, listeners } from "./listeners.mjs";

const POLL_MS = 300;
const RUNS_A_FILE = /(^|[\s&;])(node|tsx|ts-node)\s/;
const HAS_A_WATCHER = /\bwatch\b|nodemon|\bvite\b/;
const NOT_SERVER_CODE = ["node_modules", "data", "dist", "build", "coverage", "public", "e2e"];

/**
 * @param {string} reason
 * @param {() => unknown} stamp
 * @param {boolean} isPreparing What a script installs, compiles or generates before it starts its server is no change.
 */
function restartWhenChanged(reason, stamp, isPreparing) {
  let running = stamp();
  setInterval(() => {
    if (isPreparing) {
      isPreparing = !listeners().some(isOfChild);
      running = stamp();
    } else if (stamp() !== running) {
      restartBecause(reason);
    }
  }, POLL_MS);
}

/**
 * @param {string} command
 * @param {boolean} hasPreScript
 */
export function exitWhenCodeChanges(command, hasPreScript) {
  restartWhenChanged("The packages changed.", installedAt, true);
  if (!RUNS_A_FILE.test(command) || HAS_A_WATCHER.test(command)) return;
  // A folder with a page of its own is the browser's code, which is reloaded without a restart.
  const skipped = existsSync("client/index.html") ? [...NOT_SERVER_CODE, "client"] : NOT_SERVER_CODE;
  const stamp = () => stampOf("**/*.{js,mjs,cjs,ts,mts,cts}", skipped);
  restartWhenChanged("The code changed.", stamp, hasPreScript || /&&|;/.test(command));
}
