// Works out which of the project's files belong to its pages, by following the code that Vite gives to browsers.
// Vite's own module graph will not do: it also holds what the server imports, and each file that Tailwind scans.

import { existsSync, realpathSync } from "node:fs";
import path from "node:path";
import * as kinds from "./file-kinds.mjs";

/**
 * @typedef {object} References
 * @property {string[]} imports Files that a build would publish along with the referrer.
 * @property {string[]} mentions Paths in its strings, such as a worker's or what it fetches. A folder's ends in a slash.
 */

/** By the time that this reads a module, Vite has made each of these a path from the root. */
const IMPORT = /(?:\bfrom|\bimport\s*\(?|\bnew URL\()\s*(?:\/\*.*?\*\/\s*)?["'](\/[^"?#\n]*?)(?=[?#"]|'[\s;,)])/g;
const CSS_URL = /\burl\(\\?["']?(\/[^"'?#\n\\)]*)/g;
/** A string that begins like a path, or is an argument or an attribute. A file's bare name is more often a label. */
const MENTION = /(?:[(=]["'`]|["'`](?=\.?\/))([^"'`\s?#$]{1,300}(?:\.\w+|\w\/))(?=["'`?#$])/g;

/** @type {(text: string, pattern: RegExp) => string[]} */
const found = (text, pattern) => [...new Set(Array.from(text.matchAll(pattern), ([, url]) => url))];

/** @param {string} file */
export function realFile(file) {
  try {
    return realpathSync(file);
  } catch {
    return undefined;
  }
}

export class PageFiles {
  /** @type {Map<string, Map<string, References>>} By file, then by query: one file can be several modules. */
  #modules = new Map();
  /** @type {Set<string>} */
  #entries = new Set();
  /** @type {Map<string, string[]>} What packages and plugins' virtual modules import. */
  #importedByTools = new Map();
  /** @type {{ files: Set<string>, folders: Set<string> } | undefined} */
  #reached;

  /**
   * @param {string} project
   * @param {import("vite").ResolvedConfig} config
   */
  constructor(project, config) {
    this.project = project;
    this.config = config;
  }

  /** @param {string} url A decoded path, without the base. */
  fileAt(url) {
    return url.startsWith("/@fs/") ? path.normalize(url.slice("/@fs".length)) : path.join(this.config.root, url);
  }

  /** @param {string} file */
  addEntry(file) {
    if (!this.#entries.has(file)) this.#reached = undefined;
    this.#entries.add(file);
  }

  /**
   * @param {string} id
   * @param {string} code As a browser gets it.
   */
  addModule(id, code) {
    const [name, query = ""] = id.split(/\?(.*)/s);
    // A visitor chooses the query, and a virtual module's name. Plugins copy both into the code.
    if (!/^[\w=&.,:-]*$/.test(query) || /(^|&)raw\b/.test(query)) return;
    const file = path.isAbsolute(name) ? realFile(name) : undefined;
    const isVirtual = !file && /^(virtual:|\/@(?!fs\/)|\0)[\w/@.:$~+-]*$/.test(name);
    const filesOf = (/** @type {RegExp} */ pattern) => found(code, pattern).map((url) => this.#referredTo(url));
    if (isVirtual || (file && this.#isOfAPackage(file))) {
      this.#importedByTools.set(id, filesOf(IMPORT));
    } else if (file) {
      const imports = [...filesOf(IMPORT), ...filesOf(CSS_URL)];
      const queries = this.#modules.get(file) ?? new Map();
      this.#modules.set(file, queries.set(query, { imports, mentions: filesOf(MENTION) }));
    }
    this.#reached = undefined;
  }

  /** The project's scripts that the pages are known to use. */
  scripts() {
    return [...this.#reach().files].filter((file) => kinds.isScript(file) && !this.#isOfAPackage(file));
  }

  /**
   * @param {string} file A real path.
   * @param {"module" | "source"} form Compiled for a browser, or as it is on disk.
   */
  mayServe(file, form) {
    // The top of an Astro component is server source.
    if (form === "source" && file.endsWith(".astro")) return false;
    const { files, folders } = this.#reach();
    if (this.#isOfAPackage(file) || files.has(file)) return true;
    if (form === "module" && this.#isFrameworkEntry(file)) return true;
    if (!this.mayBeOfAPage(file) || kinds.isInDataFolder(this.#nameOf(file))) return false;
    return kinds.isPageAsset(file) || (!kinds.isScript(file) && [...folders].some((folder) => file.startsWith(folder)));
  }

  /**
   * Anything else is served only if a page's own code imports it.
   * @param {string} file
   */
  mayBeOfAPage(file) {
    const name = this.#nameOf(file);
    return (
      this.#isInProject(file) &&
      !kinds.isServerSource(name) &&
      !kinds.isHidden(name) &&
      !kinds.isIgnored(this.project, file)
    );
  }

  #reach() {
    if (this.#reached) return this.#reached;
    const files = new Set(this.#entries);
    /** @type {Set<string>} */
    const folders = new Set();
    for (const file of this.#modules.keys()) {
      if (this.#isFrameworkEntry(file) || (kinds.isPageAsset(file) && this.mayBeOfAPage(file))) files.add(file);
    }
    // A visitor can ask for any of these, a server's too. Frameworks keep their generated scripts in ignored folders.
    for (const file of new Set([...this.#importedByTools.values()].flat())) {
      if (this.#isOfAPackage(file) || !this.#isInProject(file) || kinds.isServerSource(this.#nameOf(file))) continue;
      if (kinds.isScript(file) || this.mayBeOfAPage(file)) files.add(file);
    }
    // The loop also visits what it adds.
    for (const file of files) {
      for (const { imports, mentions } of this.#modules.get(file)?.values() ?? []) {
        for (const imported of imports) files.add(imported);
        for (const mentioned of mentions) {
          if (mentioned.endsWith("/")) folders.add(mentioned);
          else if (!files.has(mentioned) && this.#mayBeMentioned(mentioned)) files.add(mentioned);
        }
      }
    }
    return (this.#reached = { files, folders });
  }

  /** @param {string} file */
  #mayBeMentioned(file) {
    return existsSync(file) && this.mayBeOfAPage(file);
  }

  /** @param {string} url */
  #referredTo(url) {
    const { base } = this.config;
    let decoded = url.startsWith(base) ? url.slice(base.length - 1) : url;
    try {
      decoded = decodeURI(decoded);
    } catch {
      // Then the percent sign is part of the name.
    }
    const file = this.fileAt(decoded);
    return file.endsWith("/") ? file : (realFile(file) ?? file);
  }

  /**
   * A project with no `index.html` has a framework that writes its pages, and may start them at any component.
   * @param {string} file
   */
  #isFrameworkEntry(file) {
    const name = this.#nameOf(file);
    if (!kinds.isFrameworkEntry(name) || kinds.isServerSource(name) || !this.#isInProject(file)) return false;
    return !existsSync(path.join(this.config.root, "index.html"));
  }

  /** @param {string} file */
  #isOfAPackage(file) {
    return kinds.isPackage(file) || file.startsWith(`${this.config.cacheDir}/`);
  }

  /** @param {string} file */
  #isInProject(file) {
    return file.startsWith(`${this.project}/`);
  }

  /** @param {string} file */
  #nameOf(file) {
    return path.relative(file.startsWith(`${this.config.root}/`) ? this.config.root : this.project, file);
  }
}
