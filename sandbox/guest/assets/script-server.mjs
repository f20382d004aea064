// Runs a script of package.json, and makes its server reachable on the preview's port wherever it chooses to listen.

import { spawn } from "node:child_process";
import { get } from "node:http";
import { connect, createServer } from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { exitWith } from "./exit.mjs";
import { isOfChild, listeners } from "./listeners.mjs";

/**
 * @typedef {import("./listeners.mjs").Listener} Listener
 * @typedef {Listener & { ours: boolean, seenAt: number, answer?: "page" | "other" }} Candidate
 */

const HOST = "127.0.0.1";
const SEARCH_POLL_MS = 50;
const WATCH_POLL_MS = 500;
/** An API or a debugger often listens first. Forwarding to it would take the port from the server still to come. */
const PAGE_WAIT_MS = 3_000;

/** @type {(listener: Listener, port: number) => boolean} */
const isDirect = (listener, port) => listener.host === HOST && listener.port === port;

/**
 * @param {Listener} listener
 * @param {number} port
 */
function examine(listener, port) {
  /** @type {Candidate} */
  const candidate = { ...listener, ours: isOfChild(listener), seenAt: performance.now() };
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
    await sleep(target ? WATCH_POLL_MS : SEARCH_POLL_MS);
    candidates = listeners().map(
      (found) => candidates.find(({ inode }) => inode === found.inode) ?? examine(found, port),
    );
    const best = choose(candidates, port);
    if (best === target) continue;
    target = best;
    forwarder?.close();
    forwarder = target && !isDirect(target, port) ? forward(port, target) : undefined;
  }
}

/**
 * @param {number} port
 * @param {string} script
 */
export function serveWithScript(port, script) {
  // Not detached: the guest ends the launcher's whole group, and spares only that group.
  spawn("npm", ["run", script], {
    stdio: "inherit",
    env: { ...process.env, PORT: String(port), HOST, BROWSER: "none" },
  })
    .on("error", exitWith)
    .on("exit", (code, signal) => exitWith(`\`npm run ${script}\` ended (${signal ?? `exit code ${code}`}).`));
  return followServer(port);
}
