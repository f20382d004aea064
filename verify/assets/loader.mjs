// Runs the render check's modules from RENDERER, a JSON object by import path, so that the app has no file to change.

import { registerHooks } from "node:module";

/** @type {Record<string, string>} */
const sources = JSON.parse(process.env.RENDERER ?? "{}");
const SCHEME = "renderer:";

registerHooks({
  resolve: (path, context, next) => (path in sources ? { url: SCHEME + path, shortCircuit: true } : next(path, context)),
  load: (url, context, next) =>
    url.startsWith(SCHEME)
      ? { format: "module", source: sources[url.slice(SCHEME.length)], shortCircuit: true }
      : next(url, context),
});
await import("./render.mjs");
