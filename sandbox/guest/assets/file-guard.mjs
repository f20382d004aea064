// The Vite plugin that keeps the app's data and server source from a preview's visitors.
// Vite serves any file under its root. Here its file-serving middlewares are passed over unless the file is a page's, so
// that any other looks missing, and the app's own routes and proxies still get the request.

import { readFileSync, statSync } from "node:fs";
import path from "node:path";
import { unescape } from "node:querystring";
import { PageFiles, realFile } from "./page-files.mjs";

/**
 * @typedef {import("vite").ViteDevServer} Server
 * @typedef {import("vite").Connect.NextHandleFunction} Middleware
 * @typedef {{ pathname: string, query: string }} Target
 */

/** The header by which the launcher knows that a Vite has this plugin. */
export const GUARDED = "x-siesta-guarded";

/** Vite's versions and middlewares differ in what they make of these, or cut them out of a path. */
const AMBIGUOUS_PATH = /(^|\/)\.\.(\/|$)|^\/\/|[?#\\\0]|%[\da-f]{2}|\bt=\d{13}|&import/i;
const ASKS_FOR_SOURCE = /\b(raw|inline|url|init)\b/;
const SCRIPT_TAG = /<script\b[^>]*?\ssrc\s*=\s*["']?([^"'\s>]+)/gi;

/**
 * @param {string} url
 * @returns {Target | undefined} Nothing unless every reader of it would find the same file.
 */
function parse(url) {
  const [encoded, query = ""] = url.split(/\?(.*)/s);
  try {
    const pathname = decodeURIComponent(encoded);
    return pathname.startsWith("/") && !AMBIGUOUS_PATH.test(pathname) ? { pathname, query } : undefined;
  } catch {
    return undefined;
  }
}

/**
 * Before Vite 6, the server is the browser's environment.
 * @param {Server} server
 */
const clientOf = (server) => server.environments?.client ?? server;

/**
 * The file that Vite would compile for a URL, with aliases and missing extensions resolved. A virtual module has none.
 * @param {Server} server
 * @param {string} url
 */
async function moduleFile(server, url) {
  const id = url.replace(/^\/@id\//, "").replace("__x00__", "\0");
  const resolved = (await clientOf(server).pluginContainer.resolveId(id))?.id ?? id;
  const file = realFile(path.resolve(resolved.replace("\0", "").split(/[?#]/)[0]));
  return file && !statSync(file).isDirectory() ? file : undefined;
}

/**
 * @param {Server} server
 * @param {PageFiles} pages
 * @param {string} html
 * @param {string} url The page's.
 */
async function addScriptsOf(server, pages, html, url) {
  for (const [, source] of html.matchAll(SCRIPT_TAG)) {
    if (source.includes("//")) continue;
    const { base } = server.config;
    const script = source.startsWith(base)
      ? source.slice(base.length - 1)
      : path.resolve(url.replace(/[^/]*$/, ""), source);
    const file = await moduleFile(server, script).catch(() => undefined);
    if (file) pages.addEntry(file);
  }
}

/**
 * Follows the front page's imports, for a client that asks for a file before it has asked for what imports it.
 * @param {Server} server
 * @param {PageFiles} pages
 */
async function crawl(server, pages) {
  const { root } = server.config;
  const front = realFile(path.join(root, "index.html"));
  if (front) {
    const html = readFileSync(front, "utf8");
    pages.addModule(front, html);
    await addScriptsOf(server, pages, html, "/");
  }
  const visited = new Set();
  for (;;) {
    const files = pages.scripts().filter((file) => !visited.has(file));
    if (files.length === 0) return;
    for (const file of files) {
      visited.add(file);
      const url = file.startsWith(`${root}/`) ? file.slice(root.length) : `/@fs${file}`;
      await clientOf(server)
        .transformRequest(url)
        .catch(() => {});
    }
  }
}

/**
 * For each of Vite's middlewares that reads files, whether it may see a request.
 * @param {Server} server
 * @param {PageFiles} pages
 * @returns {Map<string, (target: Target) => Promise<boolean>>}
 */
function admissionRules(server, pages) {
  /**
   * @param {string} file
   * @param {"module" | "source"} form
   */
  async function mayServe(file, form) {
    if (pages.mayServe(file, form)) return true;
    if (pages.mayBeOfAPage(file)) await crawl(server, pages);
    return pages.mayServe(file, form);
  }

  /** @param {Target} target */
  async function asFile({ pathname }) {
    const file = realFile(pages.fileAt(pathname));
    return file !== undefined && statSync(file).isFile() && mayServe(file, "source");
  }

  /** @param {Target} target */
  async function asModule({ pathname, query }) {
    const decoded = decodeURIComponent(query);
    // Vite resolves the path and the query as one, so a query could climb to another file.
    if (decoded.includes("/") && decoded.includes(".")) return false;
    const file = await moduleFile(server, pathname.replace(/\.map$/, "") + (query && `?${decoded}`));
    const named = realFile(pages.fileAt(pathname));
    const form = ASKS_FOR_SOURCE.test(decoded) ? "source" : "module";
    for (const each of new Set([file, named])) {
      if (each && !statSync(each).isDirectory() && !(await mayServe(each, form))) return false;
    }
    return true;
  }

  return new Map([
    ["viteTransformMiddleware", asModule],
    ["viteServeStaticMiddleware", asFile],
    ["viteServeRawFsMiddleware", asFile],
    ["viteIndexHtmlMiddleware", asFile],
    ["viteServePublicMiddleware", () => Promise.resolve(true)],
  ]);
}

/**
 * @param {Middleware} middleware
 * @param {(target: Target) => Promise<boolean>} admits
 */
function guard(middleware, admits) {
  /** @type {Middleware} */
  function guarded(request, response, following) {
    // SvelteKit calls one of these by itself, with nothing to follow it.
    const next = following ?? (() => response.writeHead(404).end());
    if (request.url === "/@vite/client") response.setHeader(GUARDED, "1");
    const target = parse(request.url ?? "");
    if (!target) return next();
    admits(target)
      .catch(() => false)
      .then((admitted) => (admitted ? middleware(request, response, next) : next()))
      .catch((error) => next(error));
  }
  // Frameworks find Vite's middlewares by name.
  return Object.defineProperty(guarded, "name", { value: middleware.name });
}

/**
 * Astro's route for pictures reads whichever file its `href` names.
 * @param {PageFiles} pages
 * @returns {Middleware}
 */
function guardPictureRoute(pages) {
  /** @param {string} href */
  function mayRead(href) {
    const target = parse(href);
    if (!target) return /^https?:\/\//.test(href) && !href.includes("@fs");
    const file = realFile(pages.fileAt(target.pathname.replace(/^.*?(?=\/@fs\/)/, "")));
    return file ? pages.mayServe(file, "source") : !href.includes("@fs");
  }
  return (request, response, next) => {
    const [route, query] = (request.url ?? "").split(/\?(.*)/s);
    const named = new URLSearchParams(query).getAll("href");
    const asksForFile = unescape(route).includes("_image") || named.some((href) => href.includes("@fs"));
    if (!asksForFile || named.every(mayRead)) next();
    else response.writeHead(404).end();
  };
}

/**
 * @param {Server} server
 * @param {PageFiles} pages
 */
function guardServer(server, pages) {
  const rules = admissionRules(server, pages);
  const { middlewares } = server;
  const use = middlewares.use.bind(middlewares);
  middlewares.use(guardPictureRoute(pages));
  const guardedNames = new Set();
  /** @param {[Middleware]} args */
  function useGuarded(...args) {
    const admits = rules.get(args[0].name);
    if (!admits) return use(...args);
    guardedNames.add(args[0].name);
    return use(guard(args[0], admits));
  }
  Object.assign(middlewares, { use: useGuarded });

  // The hot reload socket would hand out any file through this.
  const client = server.environments?.client;
  if (client) client.fetchModule = () => Promise.reject(new Error("A preview gives out no modules on its socket."));

  return () => {
    const isGuarded = ["viteTransformMiddleware", "viteServeStaticMiddleware"].every((name) => guardedNames.has(name));
    if (!isGuarded && !server.config.experimental?.bundledDev)
      throw new Error("Siesta cannot keep this version of Vite from serving the app's data and server source.");
  };
}

/**
 * @param {string} project
 * @returns {import("vite").Plugin}
 */
export function fileGuard(project) {
  /** @type {{ server: Server, pages: PageFiles } | undefined} */
  let serving;
  return {
    name: "siesta-file-guard",
    configureServer: {
      order: "pre",
      handler(server) {
        serving = { server, pages: new PageFiles(project, server.config) };
        return guardServer(server, serving.pages);
      },
    },
    transform: {
      // After Vite has resolved the imports.
      order: "post",
      handler(code, id, options) {
        if (options?.ssr) return undefined;
        serving?.pages.addModule(id, code);
        // The map of an Astro component's script would hold the whole file, with its server source.
        return id.includes(".astro?") ? { code, map: { mappings: "" } } : undefined;
      },
    },
    transformIndexHtml: {
      order: "post",
      async handler(html, { path: url, filename }) {
        if (!serving) return;
        await addScriptsOf(serving.server, serving.pages, html, url);
        // A page that the app's server wrote may quote the visitor, so only the file's own text counts.
        const file = realFile(filename);
        if (file?.endsWith(".html")) serving.pages.addModule(file, readFileSync(file, "utf8"));
      },
    },
  };
}
