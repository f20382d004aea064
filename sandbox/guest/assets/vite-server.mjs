// Serves the project in the working directory with its own Vite and config.
// The project may rewrite that config at will, so the settings the preview depends on are imposed here.

import { promises as files, statSync } from "node:fs";
import { createRequire } from "node:module";
import { connect } from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { exitWith } from "./exit.mjs";
import { fileGuard } from "./file-guard.mjs";
import { installedAt } from "./file-stamps.mjs";
import { pageBridge } from "./page-bridge.mjs";
import { answerPage } from "./page-routes.mjs";
import { locateInVite } from "./places-vite.mjs";
import { asksForPage, relay } from "./relay.mjs";
import { forbidHttps } from "./vite-address.mjs";

/** Checks and the running app write here, which must not reload the page. */
const UNWATCHED_FOLDERS = ["dist", "coverage", "data"];
const STALE_POLL_MS = 300;
const RELAYED = "x-siesta-relayed";
/** File times come from a coarser clock than `Date.now()`. */
const FILE_CLOCK_LAG_MS = 10;

const project = process.cwd();
/** Files changed before this moment are seen by the newest server. */
let upToDateAt = Date.now() - FILE_CLOCK_LAG_MS;
/** @type {Promise<void> | undefined} */
let restarting;

/** @param {string} file */
function isUnwatched(file) {
  return UNWATCHED_FOLDERS.includes(path.relative(project, file).split(path.sep)[0]);
}

/**
 * @param {number} port
 * @returns {import("vite").Plugin}
 */
function previewSettings(port) {
  return {
    name: "preview-settings",
    enforce: "post",
    config: {
      order: "post",
      // Changed in place, because a returned config is merged and so cannot unset anything.
      handler(config) {
        const { cors, fs, proxy, warmup, headers, watch } = config.server ?? {};
        config.base = "/";
        // With `hmr` and `ws` left out, the hot reload socket dials whatever address the page came from.
        config.server = {
          cors,
          fs,
          proxy,
          warmup,
          headers,
          host: "127.0.0.1",
          port,
          strictPort: true,
          // The gateway has checked the host already.
          allowedHosts: true,
          watch: {
            ignored: [watch?.ignored ?? [], isUnwatched].flat(),
            // Without this the watcher drops a write that closely follows another, and the old code stays up.
            awaitWriteFinish: { stabilityThreshold: 60, pollInterval: 20 },
          },
        };
      },
    },
    configResolved: forbidHttps,
    configureServer: superviseRestarts,
  };
}

/**
 * Pages alone go round through the relay, because `transformIndexHtml` never sees those that a framework writes.
 * @param {number} port
 * @returns {import("vite").Plugin}
 */
function pageScript(port) {
  /** @param {import("vite").ViteDevServer} server */
  function handler(server) {
    server.middlewares.use((request, response, next) => {
      if (answerPage(request, response, (clue) => locateInVite(server, project, clue))) return;
      if (!asksForPage(request) || request.headers[RELAYED]) return next();
      request.headers[RELAYED] = "1";
      relay(request, response, connect({ host: "127.0.0.1", port, noDelay: true }));
    });
  }
  return { name: "page-script", enforce: "pre", configureServer: { order: "pre", handler } };
}

/**
 * Records each restart, and exits if one fails: Vite would serve on with the old config, which hides the fault.
 * @param {import("vite").ViteDevServer} server
 */
function superviseRestarts(server) {
  const restart = server.restart;
  /** @param {boolean | undefined} forceOptimize */
  async function restartOnce(forceOptimize) {
    const previousConfig = server.config;
    // The change that caused this must lie clearly before it, or it would cause a second one under the reloading page.
    await sleep(2 * FILE_CLOCK_LAG_MS);
    upToDateAt = Date.now() - FILE_CLOCK_LAG_MS;
    await restart(forceOptimize).catch(exitWith);
    restarting = undefined;
    if (server.config === previousConfig) exitWith("The dev server could not restart.");
  }
  server.restart = (forceOptimize) => (restarting ??= restartOnce(forceOptimize));
}

/**
 * Vite notices a changed config late, and never if it changed during a start. It does not watch node_modules at all, so
 * it would keep a failed import or an old version of a package.
 * @param {import("vite").ViteDevServer} server
 */
function isStale(server) {
  /** @param {string} file */
  const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.ctimeMs;
  return (
    server.config.configFileDependencies.some((file) => (changedAt(file) ?? Infinity) > upToDateAt) ||
    installedAt() > upToDateAt
  );
}

/**
 * The front page waits for a restart that is due, so that nobody judges the old config.
 * @returns {import("vite").Plugin}
 */
function neverServeStale() {
  /** @param {import("vite").ViteDevServer} server */
  function handler(server) {
    server.middlewares.use((request, _, next) => {
      if (request.url !== "/" || !(restarting || isStale(server))) return next();
      // A restart drops the old server's connections, and the probe then asks again.
      void (restarting ?? server.restart()).then(() => request.socket.destroyed || next());
    });
  }
  return { name: "never-serve-stale", enforce: "pre", configureServer: { order: "pre", handler } };
}

/**
 * Polling, unlike a file watcher, survives node_modules being deleted and made again.
 * @param {import("vite").ViteDevServer} server
 */
function restartWhenStale(server) {
  setInterval(() => {
    if (!restarting && isStale(server)) void server.restart();
  }, STALE_POLL_MS);
}

/** Node and npm allow a byte order mark in package.json, but Svelte's plugin fails on one. The file stays as it is. */
function hideByteOrderMark() {
  const { readFile } = files;
  const manifest = path.join(project, "package.json");
  Object.assign(files, {
    /** @param {Parameters<typeof readFile>} args */
    async readFile(...args) {
      const content = await readFile(...args);
      return args[0] === manifest && typeof content === "string" ? content.replace(/^\uFEFF/, "") : content;
    },
  });
}

/** @returns {string | undefined} */
export function findVite() {
  try {
    // Before Vite 7, resolving the package itself finds a CommonJS entry that lacks the named exports.
    const manifest = createRequire(path.join(project, "package.json")).resolve("vite/package.json");
    return path.join(manifest, "../dist/node/index.js");
  } catch {
    return undefined;
  }
}

/**
 * @param {number} port
 * @param {{ mode?: string, configFile?: string }} options
 */
export async function serveWithVite(port, options) {
  const vitePath = findVite() ?? exitWith("Vite is not installed. Add it to package.json and run `npm install`.");
  hideByteOrderMark();
  /** @type {typeof import("vite")} */
  const vite = await import(pathToFileURL(vitePath).href);
  const server = await vite.createServer({
    ...options,
    clearScreen: false,
    // The React plugin reads this before `previewSettings` runs.
    server: { hmr: true },
    plugins: [fileGuard(project), previewSettings(port), neverServeStale(), pageScript(port), pageBridge(project)],
  });
  await server.listen();
  server.printUrls();
  restartWhenStale(server);
}
