// The Vite plugin that puts `page.mjs` into the previewed page and answers its questions.

import { readFileSync } from "node:fs";
import { json } from "node:stream/consumers";
import { findPlace } from "./places.mjs";

const PREFIX = "/@siesta/";
const JSX_RUNTIME = "react/jsx-dev-runtime";
const JSX_WRAPPER = `${PREFIX}page-jsx.mjs`;
/** Read at once, because the project's commands may empty /tmp. */
const MODULES = new Map(
  ["page.mjs", "page-picker.mjs", "page-sources.mjs", "page-jsx.mjs"].map((name) => [
    PREFIX + name,
    readFileSync(new URL(name, import.meta.url), "utf8"),
  ]),
);

/** @returns {import("vite").Plugin} */
export function pageBridge() {
  return {
    name: "page-bridge",
    enforce: "pre",
    resolveId(id, importer, options) {
      if (options.ssr) return null;
      if (MODULES.has(id)) return id;
      if (importer && MODULES.has(importer)) return id.startsWith("./") ? PREFIX + id.slice(2) : null;
      return id === JSX_RUNTIME && !("scan" in options && options.scan) && !importer?.includes("/node_modules/")
        ? JSX_WRAPPER
        : null;
    },
    load: (id) => MODULES.get(id),
    // First, so that it hears the app's errors and gets each click before the app does.
    transformIndexHtml: () => [
      { tag: "script", attrs: { type: "module", src: `${PREFIX}page.mjs` }, injectTo: "head-prepend" },
    ],
    configureServer(server) {
      server.middlewares.use(`${PREFIX}place`, (request, response) => {
        void json(request)
          .then((question) => findPlace(server, /** @type {import("./places.mjs").Question} */ (question)))
          .then(
            (place) => response.setHeader("content-type", "application/json").end(JSON.stringify(place)),
            () => response.writeHead(400).end(),
          );
      });
    },
  };
}
