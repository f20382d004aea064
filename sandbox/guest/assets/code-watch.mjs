// Starts a server again when its code changes, if its script has no watcher. It would go on running the old code.

import { globSync, statSync } from "node:fs";
import path from "node:path";
import { isOfChild, listeners } from "./listeners.mjs";

/** The guest takes this for no crash, and starts the launcher again at once. */
const CODE_CHANGED = 75;
const POLL_MS = 300;
const RUNS_A_FILE = /(^|[\s&;])(node|tsx|ts-node)\s/;
const HAS_A_WATCHER = /\bwatch\b|nodemon|\bvite\b/;
const NOT_SERVER_CODE = new Set(["node_modules", "data", "dist", "build", "coverage", "public", "e2e"]);

function stamp() {
  const exclude = (/** @type {string} */ found) => NOT_SERVER_CODE.has(path.basename(found));
  const files = globSync("**/*.{js,mjs,cjs,ts,mts,cts}", { exclude });
  return files.map((file) => `${file} ${statSync(file, { throwIfNoEntry: false })?.mtimeMs}`).join();
}

/**
 * @param {string} command
 * @param {boolean} hasPreScript
 */
export function exitWhenCodeChanges(command, hasPreScript) {
  if (!RUNS_A_FILE.test(command) || HAS_A_WATCHER.test(command)) return;
  // What a script compiles or generates before it starts its server is no change.
  let isPreparing = hasPreScript || /&&|;/.test(command);
  let running = stamp();
  setInterval(() => {
    if (isPreparing) {
      isPreparing = !listeners().some(isOfChild);
      running = stamp();
    } else if (stamp() !== running) {
      console.log("The code changed. Starting again.");
      process.exit(CODE_CHANGED);
    }
  }, POLL_MS);
}
