// Loaded into each Node process of the project's own dev script, to add the file guard to any Vite that it starts.
// Vite takes plugins only from its caller and its config, so the function that reads both is wrapped as it loads.

import { registerHooks } from "node:module";
import { fileGuard, PLUGIN_NAME } from "./file-guard.mjs";

const VITE_SOURCE = /\/(rolldown-)?vite\/dist\/node\/.*\.js$/;
const RESOLVE_CONFIG = /^async function resolveConfig\(/m;
const HOOK = "siestaGuardVite";
/** On one line, so that line numbers in stack traces stay true. */
const WRAPPED =
  "async function resolveConfig(config, command, ...rest) { " +
  `return resolveGuardedConfig(command === "serve" ? globalThis.${HOOK}(config) : config, command, ...rest); ` +
  "} async function resolveGuardedConfig(";

const project = process.env.PREVIEW_PROJECT ?? process.cwd();

/**
 * A restart passes the same config again, with the last server's guard in it.
 * @param {import("vite").InlineConfig} config
 */
function withGuard(config) {
  const others = (config.plugins ?? []).filter(
    (plugin) => !(plugin && "name" in plugin && plugin.name === PLUGIN_NAME),
  );
  return { ...config, plugins: [fileGuard(project), ...others] };
}

Object.defineProperty(globalThis, HOOK, { value: withGuard });

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    if (!VITE_SOURCE.test(url) || !loaded.source) return loaded;
    const source = typeof loaded.source === "string" ? loaded.source : new TextDecoder().decode(loaded.source);
    return { ...loaded, source: source.replace(RESOLVE_CONFIG, WRAPPED) };
  },
});
