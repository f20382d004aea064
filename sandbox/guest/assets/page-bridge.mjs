// The Vite plugin that lets the page script find the source of a React element, and of a position in served code.
// It also tells the page of each change to a script.

import { readFileSync } from "node:fs";
import path from "node:path";
import { isHidden, isScript } from "./file-kinds.mjs";
import { locateInVite, VITE_PLACE } from "./places-vite.mjs";

const JSX_RUNTIME = "react/jsx-dev-runtime";
const JSX_WRAPPER = "/@siesta/page-jsx.mjs";

/**
 * @param {string} project
 * @returns {import("vite").Plugin}
 */
export function pageBridge(project) {
  // Read at once, because the project's commands may empty /tmp.
  const wrapper = readFileSync(new URL("page-jsx.mjs", import.meta.url), "utf8");
  return {
    name: "siesta-page-bridge",
    enforce: "pre",
    resolveId(id, importer, options) {
      if (options?.ssr) return null;
      if (id === JSX_WRAPPER) return id;
      if (id !== JSX_RUNTIME || importer === JSX_WRAPPER || importer?.includes("/node_modules/")) return null;
      return options && "scan" in options && options.scan ? null : JSX_WRAPPER;
    },
    load: (id) => (id === JSX_WRAPPER ? wrapper : undefined),
    configureServer(server) {
      // Vite says nothing of a file that never compiled, so a page that failed on it would not learn of the fix.
      server.watcher.on("all", (_, file) => {
        const name = path.relative(project, file);
        if (isScript(name) && !isHidden(name)) server.ws.send({ type: "custom", event: "siesta:changed" });
      });
      server.middlewares.use((request, response, next) => {
        if (!request.url?.startsWith(VITE_PLACE)) return next();
        const clue = request.url.slice(VITE_PLACE.length);
        Promise.resolve()
          .then(() => locateInVite(server, project, JSON.parse(decodeURIComponent(clue))))
          .then(
            (place) => response.setHeader("content-type", "application/json").end(JSON.stringify(place ?? null)),
            () => response.writeHead(400).end(),
          );
      });
    },
  };
}
