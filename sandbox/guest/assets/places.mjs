// Turns what a page knows of a position into a file and line of the project as it was written.

import { SourceMap } from "node:module";
import path from "node:path";

/**
 * @typedef {{ url: string, line: number, column: number }} Frame In the code as served, counted from one.
 * @typedef {{ file: string, line: number | null }} Written In the source, as a framework recorded it.
 * @typedef {Frame | Written} Clue
 * @typedef {{ clues: Clue[], outsideKit?: boolean }} Question The clues go from the innermost outwards.
 * @typedef {{ path: string | null, line: number | null }} Place
 */

/** Where the template and shadcn/ui keep their general-purpose components. */
const KIT = /(^|\/)components\/ui\//;

/**
 * @param {import("vite").ViteDevServer} server
 * @param {Clue} clue
 * @returns {Promise<string | undefined>} Nothing unless the file is the project's own.
 */
async function pathOf({ moduleGraph, config }, clue) {
  const file =
    "file" in clue ? path.resolve(config.root, clue.file) : (await moduleGraph.getModuleByUrl(clue.url))?.file;
  // A virtual module's name is not a path, or is one outside the project.
  if (!file || !path.isAbsolute(file)) return undefined;
  const relative = path.relative(process.cwd(), file);
  return /^\.\.\/|(^|\/)node_modules\//.test(relative) ? undefined : relative;
}

/**
 * @param {import("vite").ViteDevServer} server
 * @param {Clue} clue
 */
async function lineOf(server, clue) {
  if ("file" in clue) return clue.line;
  const served = await server.transformRequest(clue.url).catch(() => null);
  if (!served) return null;
  // Plain JavaScript has no map: Vite rewrites its imports within their lines.
  if (!served.map?.mappings) return clue.line;
  const map = new SourceMap(/** @type {import("node:module").SourceMapPayload} */ (served.map));
  const entry = map.findEntry(clue.line - 1, clue.column - 1);
  return "originalLine" in entry ? entry.originalLine + 1 : null;
}

/**
 * @param {import("vite").ViteDevServer} server
 * @param {Question} question
 * @returns {Promise<Place>}
 */
export async function findPlace(server, { clues, outsideKit }) {
  for (const clue of clues) {
    const file = await pathOf(server, clue);
    if (file && !(outsideKit && KIT.test(file))) return { path: file, line: await lineOf(server, clue) };
  }
  return { path: null, line: null };
}
