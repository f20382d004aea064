// Turns what a page knows of a position into a file and line of the project as it was written.

import { existsSync, globSync } from "node:fs";
import { SourceMap } from "node:module";
import path from "node:path";

/**
 * @typedef {{ url: string, line: number, column: number }} Frame In the code as served, counted from one.
 * @typedef {{ file: string, line: number | null }} Written In the source, as a framework or a server recorded it.
 * @typedef {{ index: number, count: number }} Rank Among the page's elements of one kind.
 * @typedef {{ page: string, tag: string, id: string, classes: string, alike: Rank, sameTag: Rank }} Markup
 * @typedef {Frame | Written | Markup} Clue
 * @typedef {{ clues: Clue[], outsideKit?: boolean }} Question The clues go from the innermost outwards.
 * @typedef {{ path: string, line: number | null }} Place
 * @typedef {(clue: Clue) => Promise<Place | undefined>} Locator
 */

/** Where the template and shadcn/ui keep their general-purpose components. */
const KIT = /(^|\/)components\/ui\//;
const NOT_SOURCE = /^\.\.\/|(^|\/)(node_modules|\.next|\.svelte-kit|\.astro)\//;
const MAX_CLUES = 60;

/**
 * @param {string} project
 * @param {string} file Absolute, or relative to the project or to one of its workspaces.
 * @param {number | null} line
 * @returns {Place | undefined} Nothing unless the file is the project's own.
 */
export function placeIn(project, file, line) {
  let found = path.resolve(project, file);
  if (NOT_SOURCE.test(path.relative(project, found))) return undefined;
  if (!existsSync(found)) {
    if (path.isAbsolute(file)) return undefined;
    const manifests = globSync("{*,*/*}/package.json", { cwd: project, exclude: ["node_modules"] });
    const candidates = manifests.map((manifest) => path.join(project, manifest, "..", file));
    found = candidates.find((candidate) => existsSync(candidate)) ?? "/";
  }
  const relative = path.relative(project, found);
  return relative && !NOT_SOURCE.test(`${relative}/`) ? { path: relative, line } : undefined;
}

/**
 * @param {object} map
 * @param {Frame} frame
 * @returns {{ file: string, line: number } | undefined}
 */
export function originalOf(map, { line, column }) {
  const entry = new SourceMap(/** @type {import("node:module").SourceMapPayload} */ (map)).findEntry(
    line - 1,
    column - 1,
  );
  return "originalLine" in entry ? { file: entry.originalSource, line: entry.originalLine + 1 } : undefined;
}

/**
 * @param {Locator} locate
 * @param {Question} question
 */
export async function findPlace(locate, { clues, outsideKit }) {
  for (const clue of clues.slice(0, MAX_CLUES)) {
    const place = await locate(clue).catch(() => undefined);
    if (place && !(outsideKit && KIT.test(place.path))) return place;
  }
  return { path: null, line: null };
}
