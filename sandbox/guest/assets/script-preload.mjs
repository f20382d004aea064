// Loaded into each Node process of the project's own dev script, to add Siesta's plugins to any Vite that it starts.
// Vite takes plugins only from its caller and its config, so the function that reads both is wrapped as it loads.

import { existsSync, readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { Server } from "node:net";
import { fileGuard } from "./file-guard.mjs";
import { pageBridge } from "./page-bridge.mjs";
import { previewAddress } from "./vite-address.mjs";

/** @typedef {{ project: string, launcher: number, previewPort: number, substitutePort: number }} Settings */

const VITE_SOURCE = /\/(rolldown-)?vite\/dist\/node\/.*\.js$/;
const RESOLVE_CONFIG = /^async function resolveConfig\(/m;
const LAUNCHER_POLL_MS = 200;
const HOOK = "siestaGuardVite";
/** On one line, so that line numbers in stack traces stay true. */
const WRAPPED =
  "async function resolveConfig(config, command, ...rest) { " +
  `return resolveGuardedConfig(command === "serve" ? globalThis.${HOOK}(config) : config, command, ...rest); ` +
  "} async function resolveGuardedConfig(";

/** @type {Settings} From a file, because Turborepo passes on no variable that it does not know. */
const settings = JSON.parse(readFileSync(new URL("settings.json", import.meta.url), "utf8"));

/**
 * Replit's logger ends the server at a compile error, before the page can be told of it.
 * @param {import("vite").Logger} logger
 * @returns {import("vite").Logger}
 */
function withoutExit(logger) {
  /** @type {import("vite").Logger["error"]} */
  function error(...args) {
    const exit = Reflect.get(process, "exit");
    Object.assign(process, { exit() {} });
    try {
      logger.error(...args);
    } finally {
      Object.assign(process, { exit });
    }
  }
  return new Proxy(logger, { get: (_, name) => (name === "error" ? error : Reflect.get(logger, name)) });
}

/**
 * A restart passes the same config again, with the last server's plugins in it.
 * @param {import("vite").InlineConfig} config
 */
function withPlugins(config) {
  const ours = [fileGuard(settings.project), previewAddress(), pageBridge(settings.project)];
  const others = (config.plugins ?? []).filter(
    (plugin) => !(plugin && "name" in plugin && ours.some(({ name }) => name === plugin.name)),
  );
  const logger = config.customLogger && { customLogger: withoutExit(config.customLogger) };
  return { ...config, ...logger, plugins: [...ours, ...others] };
}

/** The preview's port is Vite's default, but the launcher needs it to add the page script. */
function keepPreviewPortFree() {
  const listen = Reflect.get(Server.prototype, "listen");
  /** @param {unknown} port */
  const isTaken = (port) => (typeof port === "string" ? Number(port) : port) === settings.previewPort;
  Object.assign(Server.prototype, {
    /** @param {any[]} args */
    listen(...args) {
      if (isTaken(args[0])) args[0] = settings.substitutePort;
      else if (isTaken(args[0]?.port)) args[0] = { ...args[0], port: settings.substitutePort };
      return Reflect.apply(listen, this, args);
    },
  });
}

/** The guest ends the launcher's group, which Turborepo's tasks have left. They would keep their ports. */
function endWithLauncher() {
  const check = () => existsSync(`/proc/${settings.launcher}`) || process.kill(process.pid, "SIGKILL");
  setInterval(check, LAUNCHER_POLL_MS).unref();
}

endWithLauncher();
keepPreviewPortFree();
Object.defineProperty(globalThis, HOOK, { value: withPlugins });

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    if (!VITE_SOURCE.test(url) || !loaded.source) return loaded;
    const source = typeof loaded.source === "string" ? loaded.source : new TextDecoder().decode(loaded.source);
    return { ...loaded, source: source.replace(RESOLVE_CONFIG, WRAPPED) };
  },
});
