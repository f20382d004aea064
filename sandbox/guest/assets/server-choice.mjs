// Works out which of the servers that a script has started is the one to show.

import { get } from "node:http";
import { exitWith } from "./exit.mjs";
import { GUARDED } from "./file-guard.mjs";
import { nextVersionOf } from "./listeners.mjs";

/**
 * @typedef {import("./listeners.mjs").Listener} Listener
 * @typedef {{ seenAt: number, vetted?: boolean, isAsked?: boolean, answer?: "page" | "other" }} Findings
 * @typedef {Listener & import("./relay.mjs").Target & Findings} Candidate
 * @typedef {{ statusCode?: number, headers: import("node:http").IncomingHttpHeaders }} Answer
 */

/** An API or a debugger often listens first, and must not be judged in place of the server still to come. */
const PAGE_WAIT_MS = 3_000;
const VITE_WAIT_MS = 15_000;
const VET_TIMEOUT_MS = 15_000;
const OTHER_HOST = "preview.invalid";
/** The body with which webpack-dev-server 4 refuses a host, under the status 200. */
const HOST_REFUSAL = "Invalid Host header";
const UNGUARDED_VITE =
  "The script runs Vite outside Siesta's Node, where it would serve the app's data and server source to any visitor. Run Vite with `node`, or as plain `vite`.";

/**
 * @param {Listener} listener
 * @param {import("node:http").RequestOptions} options
 * @returns {Promise<Answer | undefined>}
 */
function ask({ host, port }, options) {
  return new Promise((resolve) => {
    get({ host, port, agent: false, ...options }, (response) => {
      resolve(response.on("error", () => {}).resume());
    }).on("error", () => resolve(undefined));
  });
}

/** @param {Answer | undefined} answer */
function isRefusal(answer) {
  if (!answer) return false;
  const isWebpacks = answer.statusCode === 200 && Number(answer.headers["content-length"]) === HOST_REFUSAL.length;
  return isWebpacks || [400, 403, 421].includes(answer.statusCode ?? 0);
}

/** @param {Candidate} candidate */
async function vet(candidate) {
  /** @param {string} host */
  const askAs = (host) =>
    ask(candidate, { path: "/@vite/client", headers: { host }, signal: AbortSignal.timeout(VET_TIMEOUT_MS) });
  const answer = await askAs(`localhost:${candidate.port}`);
  candidate.isVite = !!answer?.headers[GUARDED];
  if (answer?.statusCode === 200 && answer.headers["content-type"]?.includes("javascript") && !candidate.isVite)
    exitWith(UNGUARDED_VITE);
  if (answer && !candidate.isVite && !isRefusal(answer))
    candidate.refusesOtherHosts = isRefusal(await askAs(OTHER_HOST));
  candidate.vetted = true;
}

/** @param {Candidate} candidate */
async function askForPage(candidate) {
  candidate.isAsked = true;
  const { statusCode = 404, headers = {} } = (await ask(candidate, { headers: { accept: "text/html" } })) ?? {};
  const isHtml = headers["content-type"]?.includes("html");
  // An error page is still the app's page.
  const isPage = statusCode < 400 ? isHtml || headers.location : statusCode >= 500 && isHtml;
  candidate.answer = isPage ? "page" : "other";
}

/** @param {Listener} listener */
export function examine(listener) {
  /** @type {Candidate} */
  const candidate = { ...listener, seenAt: performance.now(), nextVersion: nextVersionOf(listener) };
  // Next.js is no Vite, and would first compile its page for a missing route.
  if (candidate.nextVersion) candidate.vetted = true;
  else void vet(candidate);
  return candidate;
}

/**
 * @param {Candidate[]} candidates
 * @param {number[]} givenPorts A server on one of these took the port that was meant for the preview.
 * @param {boolean} expectsVite
 */
export function choose(candidates, givenPorts, expectsVite) {
  const vetted = candidates.filter((candidate) => candidate.vetted);
  const given = vetted.filter(({ port }) => givenPorts.includes(port));
  // Asking for the page would compile it first, or count as a visit.
  if (given.length === 1 && (candidates.length === 1 || (given[0].isVite && !expectsVite))) return given[0];
  for (const candidate of vetted) if (!candidate.isAsked) void askForPage(candidate);
  const pages = [...given, ...vetted].filter(({ answer }) => answer === "page");
  const vite = pages.find(({ isVite }) => isVite);
  /** @type {(candidate: Candidate, wait: number) => boolean} */
  const hasWaited = ({ seenAt }, wait) => performance.now() - seenAt > wait;
  if (vite || (expectsVite && !vetted.some((candidate) => hasWaited(candidate, VITE_WAIT_MS)))) return vite;
  if (given[0] && given[0].answer !== "other") return given[0];
  return pages[0] ?? given[0] ?? vetted.find((candidate) => hasWaited(candidate, PAGE_WAIT_MS));
}
