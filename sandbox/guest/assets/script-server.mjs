// Runs a script of package.json, and makes its server reachable on the preview's port wherever it chooses to listen.

import { spawn } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { connect, createServer } from "node:net";
import path from "node:path";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { exitWith } from "./exit.mjs";
import { GUARDED } from "./file-guard.mjs";
import { isOfChild, listeners } from "./listeners.mjs";

/**
 * @typedef {import("./listeners.mjs").Listener} Listener
 * @typedef {Listener & { ours: boolean, seenAt: number, vetted?: boolean, answer?: "page" | "other" }} Candidate
 */

const HOST = "127.0.0.1";
const SEARCH_POLL_MS = 50;
const WATCH_POLL_MS = 500;
/** An API or a debugger often listens first. Forwarding to it would take the port from the server still to come. */
const PAGE_WAIT_MS = 3_000;
const VET_TIMEOUT_MS = 15_000;
/** While this file exists, the guest lets no visitor through. */
export const UNVETTED = path.join(import.meta.dirname, "unvetted");
const UNGUARDED_VITE =
  "The script runs Vite outside Siesta's Node, where it would serve the app's data and server source to any visitor. Run Vite with `node`, or as plain `vite`.";

/** @type {(listener: Listener, port: number) => boolean} */
const isDirect = (listener, port) => listener.host === HOST && listener.port === port;

/** @param {Candidate} candidate */
function refuseUnguardedVite(candidate) {
  const { host, port } = candidate;
  get({ host, port, path: "/@vite/client", agent: false, signal: AbortSignal.timeout(VET_TIMEOUT_MS) }, (response) => {
    const { statusCode, headers } = response.resume();
    if (statusCode === 200 && headers["content-type"]?.includes("javascript") && !headers[GUARDED])
      exitWith(UNGUARDED_VITE);
    candidate.vetted = true;
  }).on("error", () => (candidate.vetted = true));
}

/**
 * @param {Listener} listener
 * @param {number} port
 */
function examine(listener, port) {
  /** @type {Candidate} */
  const candidate = { ...listener, ours: isOfChild(listener), seenAt: performance.now() };
  if (candidate.ours) refuseUnguardedVite(candidate);
  if (candidate.ours && !isDirect(listener, port)) {
    get({ host: listener.host, port: listener.port, agent: false, headers: { accept: "text/html" } }, (response) => {
      const { statusCode = 500, headers } = response.resume();
      const isPage = statusCode < 400 && (headers.location || headers["content-type"]?.includes("html"));
      candidate.answer = isPage ? "page" : "other";
    }).on("error", () => (candidate.answer ??= "other"));
  }
  return candidate;
}

/**
 * @param {Candidate[]} candidates
 * @param {number} port
 */
function choose(candidates, port) {
  return (
    candidates.find((candidate) => candidate.ours && isDirect(candidate, port)) ??
    candidates.find(({ answer }) => answer === "page") ??
    candidates.find(({ answer, seenAt }) => answer && performance.now() - seenAt > PAGE_WAIT_MS)
  );
}

/**
 * @param {number} port
 * @param {Listener} target
 */
function forward(port, target) {
  const options = { allowHalfOpen: true, noDelay: true };
  return createServer(options, (client) => {
    pipeline(client, connect({ ...options, host: target.host, port: target.port }), client, () => {});
  })
    .on("error", exitWith)
    .listen(port, HOST);
}

/**
 * Never ends, because a script that restarts its server may move it.
 * @param {number} port
 */
async function followServer(port) {
  /** @type {Candidate[]} */
  let candidates = [];
  /** @type {Candidate | undefined} */
  let target;
  let forwarder;
  for (;;) {
    await sleep(target?.vetted && !existsSync(UNVETTED) ? WATCH_POLL_MS : SEARCH_POLL_MS);
    candidates = listeners().map(
      (found) => candidates.find(({ inode }) => inode === found.inode) ?? examine(found, port),
    );
    const best = choose(candidates, port);
    if (best?.vetted) rmSync(UNVETTED, { force: true });
    if (best === target) continue;
    target = best;
    forwarder?.close();
    forwarder = target && !isDirect(target, port) ? forward(port, target) : undefined;
  }
}

/** Has each Node process load the file guard. A script may set `NODE_OPTIONS` itself, so `node` is wrapped too. */
function guardedEnvironment() {
  // `--import` would change how a CommonJS entry is loaded.
  const preload = `--require=${path.join(import.meta.dirname, "file-guard-preload.mjs")}`;
  const programs = path.join(import.meta.dirname, "bin");
  const wrapper = `#!/bin/sh
case "$NODE_OPTIONS" in *"${preload}"*) ;; *) export NODE_OPTIONS="${preload} $NODE_OPTIONS" ;; esac
exec "${process.execPath}" "$@"
`;
  mkdirSync(programs, { recursive: true });
  writeFileSync(path.join(programs, "node"), wrapper, { mode: 0o755 });
  return {
    NODE_OPTIONS: `${preload} ${process.env.NODE_OPTIONS ?? ""}`,
    PATH: `${programs}:${process.env.PATH}`,
    PREVIEW_PROJECT: process.cwd(),
  };
}

/**
 * @param {number} port
 * @param {string} script
 */
export function serveWithScript(port, script) {
  writeFileSync(UNVETTED, "");
  const DATA_DIR = path.resolve("data");
  if (!existsSync(DATA_DIR)) mkdirSync(DATA_DIR);
  // Not detached: the guest ends the launcher's whole group, and spares only that group.
  spawn("npm", ["run", script], {
    stdio: "inherit",
    env: { ...process.env, ...guardedEnvironment(), PORT: String(port), HOST, DATA_DIR, BROWSER: "none" },
  })
    .on("error", exitWith)
    .on("exit", (code, signal) => exitWith(`\`npm run ${script}\` ended (${signal ?? `exit code ${code}`}).`));
  return followServer(port);
}
