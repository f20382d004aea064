// What a project's file is, going by its path and the project's ignore rules.

import { readFileSync } from "node:fs";
import path from "node:path";

const SCRIPT = /\.([cm]?[jt]sx?|vue|svelte|astro|mdx)$/;
const PAGE_ASSET =
  /\.(html|css|s[ac]ss|less|styl|txt|webmanifest|svg|png|jpe?g|gif|webp|avif|ico|bmp|woff2?|[ot]tf|eot|mp[34]|m4a|wav|og[gv]|webm|mov|vtt|gl(b|tf)|wasm)$/i;
const SERVER_SOURCE = /(^|\/)(server|backend|api|functions|prisma|supabase)\/|(^|[/.+-])server[./]|\.config\.\w+$/;
const DATA_FOLDER = /^(?!src\/)(.*\/)?(data|uploads?|storage)\//;
const HIDDEN = /(^|\/)\./;
/** Tools keep other things than packages in the hidden folders of `node_modules`. */
const PACKAGE = /\/node_modules\/(\.vite\/|[^.])/;
/** What frameworks write into their pages, which Vite never sees. */
const FRAMEWORK_ENTRY =
  /\.([jt]sx|vue|svelte|astro|mdx)$|(^|\/)entry[.-]client\.\w+$|^(src|app|client)\/(main|client)\.\w+$|\.svelte-kit\/generated\/(dev\/)?client\//;

/** @type {(pattern: RegExp) => (file: string) => boolean} */
const matches = (pattern) => (file) => pattern.test(file);

// These take a path that is relative to Vite's root, but for `isPackage`.
export const isScript = matches(SCRIPT);
export const isPageAsset = matches(PAGE_ASSET);
export const isServerSource = matches(SERVER_SOURCE);
export const isInDataFolder = matches(DATA_FOLDER);
export const isHidden = matches(HIDDEN);
export const isPackage = matches(PACKAGE);
export const isFrameworkEntry = matches(FRAMEWORK_ENTRY);

/** @param {string} folder */
function ignoreRules(folder) {
  let text = "";
  try {
    text = readFileSync(path.join(folder, ".gitignore"), "utf8");
  } catch {
    // Most folders have none.
  }
  const lines = text.split("\n").map((line) => line.trim());
  return lines
    .filter((line) => line && !line.startsWith("#"))
    .map((line) => {
      const pattern = line.replace(/^!|\/$/g, "");
      const glob = pattern.includes("/") ? pattern.replace(/^\//, "") : `**/${pattern}`;
      return {
        folder,
        glob: glob.replace(/\\(.)/g, "[$1]"),
        ignores: !line.startsWith("!"),
        foldersOnly: line.endsWith("/"),
      };
    });
}

/**
 * Whether `.gitignore` covers it, which is what makes a file the app's data and not its source.
 * @param {string} project
 * @param {string} file Inside `project`.
 */
export function isIgnored(project, file) {
  const rules = [];
  let reached = project;
  for (const name of path.relative(project, file).split("/")) {
    rules.push(...ignoreRules(reached));
    const next = path.join(reached, name);
    const rule = rules.findLast(
      ({ folder, glob, foldersOnly }) =>
        !(foldersOnly && next === file) && path.matchesGlob(path.relative(folder, next), glob),
    );
    if (rule?.ignores) return true;
    reached = next;
  }
  return false;
}

/**
 * Whether no visitor may have it unless a page imports it.
 * @param {string} project
 * @param {string} file
 */
export function isPrivate(project, file) {
  // The name of a file outside the project begins with a dot too.
  const name = path.relative(project, file);
  return isHidden(name) || isServerSource(name) || isPackage(`/${name}`) || isIgnored(project, file);
}
