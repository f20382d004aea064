// Finds a clue's place by asking a server in another process for its code and source maps.

import { globSync, readFileSync } from "node:fs";
import { get } from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { lineOfMarkup } from "./places-html.mjs";
import { VITE_PLACE } from "./places-vite.mjs";
import { originalOf, placeIn } from "./places.mjs";

/**
 * @typedef {import("./relay.mjs").Target} Target
 * @typedef {import("./places.mjs").Frame} Frame
 */

const TIMEOUT_MS = 5_000;
/** Their maps are large, and lead to none of the project's files. */
const PACKAGE_CHUNK = /node_modules|_next_dist_/;
const MAP_COMMENT = /\n\/\/# sourceMappingURL=(\S+)\s*$/;
/** Bundlers put a scheme, a project's name and a layer before a source's path. */
const BUNDLER_PREFIX = /^(webpack(-internal)?:\/\/[^/]*\/(\([^)]*\)\/)?|turbopack:\/\/\/?)?(\[project\]\/)?/;

/**
 * @param {Target} target
 * @param {string} url
 * @returns {Promise<string>} Empty unless the server has it.
 */
function download({ host, port }, url) {
  return new Promise((resolve, reject) => {
    const headers = { host: `localhost:${port}` };
    get({ host, port, path: url, headers, agent: false, signal: AbortSignal.timeout(TIMEOUT_MS) }, (response) => {
      resolve(text(response).then((body) => (response.statusCode === 200 ? body : "")));
    }).on("error", reject);
  });
}

/**
 * @param {string} project
 * @param {{ file: string, line: number | null } | undefined} original
 */
function placeOfSource(project, original) {
  if (!original?.file) return undefined;
  const { file, line } = original;
  const name = file.startsWith("file:") ? fileURLToPath(file) : file.replace(BUNDLER_PREFIX, "");
  return placeIn(project, name.split("?")[0], line);
}

/**
 * The project's file that the server sends unchanged for a path. Only its content can prove that.
 * @param {Target} target
 * @param {string} project
 * @param {string} url
 */
async function servedFile(target, project, url) {
  const name = path.basename(url.split("?")[0]);
  const names = new Set([name, `${name}.html`, "index.html"]);
  const files = globSync("**/*.{html,htm,js,mjs}", { cwd: project, exclude: ["**/node_modules"] });
  const candidates = files.filter((file) => names.has(path.basename(file)));
  const content = candidates.length > 0 && (await download(target, encodeURI(url)));
  if (!content) return undefined;
  const same = candidates.filter(
    (file) => new TextDecoder().decode(readFileSync(path.join(project, file))) === content,
  );
  const file = same.find((each) => `/${each}`.endsWith(url)) ?? same[0];
  return file ? { file, content } : undefined;
}

/**
 * Next.js runs code that has no address: what webpack evaluates, and what ran on the server.
 * @param {Target} target
 * @param {Frame} frame
 */
async function originalInNext(target, frame) {
  // React encodes the address of a server's code, which may have been encoded already.
  const onServer = frame.url.match(/^(?:about|rsc):\/\/React\/[^/]+\/(.*)\?\d+$/)?.[1];
  const file = onServer?.replaceAll("%25", "%") ?? frame.url;
  if (PACKAGE_CHUNK.test(file)) return undefined;
  if ((target.nextVersion ?? Infinity) >= 15)
    return originalOf(
      JSON.parse(await download(target, `/__nextjs_source-map?filename=${encodeURIComponent(file)}`)),
      frame,
    );
  // Before version 15, Next.js gives out no maps, but looks a position up.
  const query = new URLSearchParams({ file, lineNumber: `${frame.line}`, column: `${frame.column}` });
  const answer = await download(target, `/__nextjs_original-stack-frame?isAppDirectory=true&${query}`);
  const found = JSON.parse(answer).originalStackFrame;
  return { file: found.file, line: found.lineNumber };
}

/**
 * @param {Target} target
 * @param {string} project
 * @param {Frame} frame
 */
async function originalOfServed(target, project, frame) {
  if (PACKAGE_CHUNK.test(frame.url)) return undefined;
  const isScript = /\.m?js(\?|$)/.test(frame.url);
  const url = encodeURI(frame.url);
  const mapUrl = isScript && (await download(target, url)).match(MAP_COMMENT)?.[1];
  if (!mapUrl) {
    const served = await servedFile(target, project, frame.url);
    return served && { file: served.file, line: frame.line };
  }
  const map = mapUrl.startsWith("data:")
    ? Buffer.from(mapUrl.slice(mapUrl.indexOf(",")), "base64").toString()
    : await download(target, new URL(mapUrl, `http://localhost${url}`).pathname);
  return originalOf(JSON.parse(map), frame);
}

/**
 * @param {Target} target
 * @param {string} project
 * @param {import("./places.mjs").Clue} clue
 * @returns {Promise<import("./places.mjs").Place | undefined>}
 */
export async function locateInServed(target, project, clue) {
  if (target.isVite) {
    const answer = await download(target, VITE_PLACE + encodeURIComponent(JSON.stringify(clue)));
    if (answer.startsWith('{"path"')) return JSON.parse(answer);
  }
  if ("file" in clue) return placeOfSource(project, clue);
  if ("page" in clue) {
    const served = await servedFile(target, project, clue.page);
    const line = served && lineOfMarkup(served.content, clue);
    return served && line ? placeIn(project, served.file, line) : undefined;
  }
  if (clue.url.startsWith("/")) return placeOfSource(project, await originalOfServed(target, project, clue));
  const original = await originalInNext(target, clue).catch(() => undefined);
  // A module that webpack evaluates is named after its file.
  return placeOfSource(project, original ?? { file: clue.url, line: null });
}
