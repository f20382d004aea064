// Finds a clue's place with what a Vite server knows.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { isPrivate } from "./file-kinds.mjs";
import { lineOfMarkup } from "./places-html.mjs";
import { originalOf, placeIn } from "./places.mjs";

/** Where the launcher asks a Vite in another process. The clue follows as JSON. */
export const VITE_PLACE = "/@siesta/vite-place?";

/**
 * The file that Vite serves as it is, or as the page, at a path.
 * @param {import("vite").ResolvedConfig} config
 * @param {string} project
 * @param {string[]} names
 */
function plainFile({ root, publicDir }, project, names) {
  return names
    .flatMap((name) => [publicDir || root, root].map((folder) => path.join(folder, name)))
    .find((file) => existsSync(file) && !isPrivate(project, file));
}

/**
 * The file guard leaves an Astro component's script no map, but compiling changes little in a line.
 * @param {string} compiled
 * @param {string} file
 */
function lineLike(compiled, file) {
  /** @param {string} text */
  const bare = (text) => text.replace(/<\/?script>|\W/g, "");
  const lines = readFileSync(file, "utf8").split("\n").map(bare);
  const index = lines.indexOf(bare(compiled));
  return index >= 0 && index === lines.lastIndexOf(bare(compiled)) ? index + 1 : null;
}

/**
 * @param {import("vite").ViteDevServer} server
 * @param {string} project
 * @param {import("./places.mjs").Clue} clue
 * @returns {Promise<import("./places.mjs").Place | undefined>}
 */
export async function locateInVite(server, project, clue) {
  const { config } = server;
  if ("file" in clue) return placeIn(project, path.resolve(config.root, clue.file), clue.line);
  const asked = "page" in clue ? clue.page : clue.url;
  if (!asked.startsWith("/")) return undefined;
  const url = asked.startsWith(config.base) ? asked.slice(config.base.length - 1) : asked;
  if ("page" in clue) {
    const names = [url, `${url}/index.html`, `${url}.html`, "index.html"].filter((name) => name.endsWith(".html"));
    const file = plainFile(config, project, names);
    const line = file && lineOfMarkup(readFileSync(file, "utf8"), clue);
    return file && line ? placeIn(project, file, line) : undefined;
  }

  const file = (await server.moduleGraph.getModuleByUrl(url))?.file;
  if (!file) {
    const script = /\.js(\?|$)/.test(url) && plainFile(config, project, [url.split("?")[0]]);
    return script ? placeIn(project, script, clue.line) : undefined;
  }
  // A virtual module's name is not a path, or is one outside the project.
  const place = path.isAbsolute(file) ? placeIn(project, file, null) : undefined;
  const served = place && (await server.transformRequest(url).catch(() => null));
  if (!place || !served) return place;
  if (file.endsWith(".astro")) return { ...place, line: lineLike(served.code.split("\n")[clue.line - 1], file) };
  // Plain JavaScript has no map: Vite rewrites its imports within their lines.
  return { ...place, line: served.map?.mappings ? (originalOf(served.map, clue)?.line ?? null) : clue.line };
}
