// Runs a script of package.json, and makes its server reachable on the preview's port wherever it chooses to listen.

import { spawn } from "node:child_process";
import { existsSync, globSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { exitWith } from "./exit.mjs";
import { stampOf } from "./file-stamps.mjs";
import { createFront } from "./front.mjs";
import { isOfChild, listeners } from "./listeners.mjs";
import { choose, examine } from "./server-choice.mjs";

/** @typedef {import("./server-choice.mjs").Candidate} Candidate */

const HOST = "127.0.0.1";
const SEARCH_POLL_MS = 50;
const WATCH_POLL_MS = 500;
const LAST_OUTPUT_WAIT_MS = 100;
/** Far enough from the preview's port that a Vite which counts upwards to a free one does not get there. */
const PORT_OFFSET = 100;
const RUNS_SEVERAL = /\b(concurrently|npm-run-all2?|run-p|turbo)\b|--parallel|\bpnpm (run )?-r\b|[^&>]&[^&>]/;
const PROXY_PORT = /\bproxy\b.*?\/\/(?:localhost|127\.0\.0\.1):(\d+)/s;
const SOURCE = "**/*.{html,css,scss,js,mjs,cjs,jsx,ts,mts,cts,tsx,mdx,ejs,pug,hbs,handlebars,njk,liquid,py}";
/** The app and its checks write here, which must not reload the page. */
const NOT_SOURCE = ["node_modules", "data", "uploads", "storage", "dist", "build", "out", "coverage", "test-results"];
/** While this file exists, the guest lets no visitor through. */
export const UNVETTED = path.join(import.meta.dirname, "unvetted");

/**
 * Never ends, because a script that restarts its server may move it.
 * @param {number} port
 * @param {(candidates: Candidate[]) => Candidate | undefined} chooseFrom
 * @param {() => void} onFirstListener
 */
async function followServer(port, chooseFrom, onFirstListener) {
  let hasListened = false;
  /** @type {Map<string, Candidate | undefined>} By inode. Another program's listener is no candidate. */
  let known = new Map();
  /** @type {Candidate | undefined} */
  let target;
  const front = createFront(
    () => target,
    () => stampOf(SOURCE, NOT_SOURCE),
  );
  for (;;) {
    await sleep(target && !existsSync(UNVETTED) ? WATCH_POLL_MS : SEARCH_POLL_MS);
    known = new Map(
      listeners().map((found) => {
        if (known.has(found.inode)) return [found.inode, known.get(found.inode)];
        return [found.inode, isOfChild(found) ? examine(found) : undefined];
      }),
    );
    const candidates = [...known.values()].filter((candidate) => candidate !== undefined);
    if (candidates.length > 0 && !hasListened) {
      hasListened = true;
      onFirstListener();
    }
    // Only a server that is not Node's can have taken the preview's port, and its pages go without the page script.
    const direct = candidates.find((candidate) => candidate.host === HOST && candidate.port === port);
    const best = direct ? chooseFrom([direct]) : chooseFrom(candidates);
    target = best ?? candidates.find((candidate) => candidate === target);
    if (target && !direct && !front.listening) front.listen(port, HOST);
    if (!target && front.listening) front.close();
    if (target) rmSync(UNVETTED, { force: true });
  }
}

/**
 * Has each Node process load the file guard. A script may set `NODE_OPTIONS` itself, so `node` is wrapped too.
 * @param {import("./script-preload.mjs").Settings} settings
 */
function guardedEnvironment(settings) {
  // `--import` would change how a CommonJS entry is loaded.
  const preload = `--require=${path.join(import.meta.dirname, "script-preload.mjs")}`;
  const programs = path.join(import.meta.dirname, "bin");
  const wrapper = `#!/bin/sh
case "$NODE_OPTIONS" in *"${preload}"*) ;; *) export NODE_OPTIONS="${preload} $NODE_OPTIONS" ;; esac
exec "${process.execPath}" "$@"
`;
  mkdirSync(programs, { recursive: true });
  writeFileSync(path.join(programs, "node"), wrapper, { mode: 0o755 });
  writeFileSync(path.join(import.meta.dirname, "settings.json"), JSON.stringify(settings));
  return { NODE_OPTIONS: `${preload} ${process.env.NODE_OPTIONS ?? ""}`, PATH: `${programs}:${process.env.PATH}` };
}

/** Where a Vite of the project expects its API. On any other `PORT`, that API would be out of the page's reach. */
function proxiedPort() {
  const configs = globSync("{.,*,*/*}/vite.config.*", { exclude: ["node_modules"] });
  const ports = configs.map((config) => readFileSync(config, "utf8").match(PROXY_PORT)?.[1]);
  return Number(ports.find(Boolean)) || undefined;
}

/**
 * @param {number} port
 * @param {{ name: string, command: string }} script
 * @param {() => void} onFirstListener
 */
export function serveWithScript(port, { name, command }, onFirstListener) {
  writeFileSync(UNVETTED, "");
  const DATA_DIR = path.resolve("data");
  if (!existsSync(DATA_DIR)) mkdirSync(DATA_DIR);
  const [ownPort, substitutePort] = [port + PORT_OFFSET, port + PORT_OFFSET + 1];
  const apiPort = RUNS_SEVERAL.test(command) ? proxiedPort() : undefined;
  const guarded = guardedEnvironment({
    project: process.cwd(),
    launcher: process.pid,
    previewPort: port,
    substitutePort,
  });
  // Otherwise npm refuses to run a script of a project that asks for another package manager.
  const flags = readFileSync("package.json", "utf8").includes('"devEngines"') ? ["--force"] : [];
  // Not detached: the guest ends the launcher's whole group, and spares only that group.
  const child = spawn("npm", ["run", ...flags, name], {
    stdio: ["inherit", "pipe", "pipe"],
    env: { ...process.env, ...guarded, PORT: String(apiPort ?? ownPort), HOST, DATA_DIR, BROWSER: "none" },
  });
  child.stdout.pipe(process.stdout);
  child.stderr.pipe(process.stderr);
  child.on("error", exitWith).on("exit", (code, signal) => {
    setTimeout(exitWith, LAST_OUTPUT_WAIT_MS, `\`npm run ${name}\` ended (${signal ?? `exit code ${code}`}).`);
  });
  const ports = [port, ownPort, substitutePort];
  return followServer(port, (candidates) => choose(candidates, ports, apiPort !== undefined), onFirstListener);
}
