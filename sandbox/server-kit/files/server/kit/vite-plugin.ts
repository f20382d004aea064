// Makes `vite` serve /api as well as the pages, and `vite build` build the server as well as the client.

import { existsSync } from "node:fs";
import path from "node:path";
import { getRequestListener } from "@hono/node-server";
import { normalizePath, type Plugin, type ViteDevServer } from "vite";

const SERVER_FOLDER = normalizePath(path.resolve("server"));
const DATA_FOLDER = normalizePath(path.resolve(process.env.DATA_DIR || "data"));
/** A list of our own replaces Vite's, which is this. */
const VITE_DENIES = [".env", ".env.*", "*.{crt,pem,key,p12,pfx,cer,der}", ".npmrc", ".yarnrc.yml", "**/.git/**"];
const SETTLE_MS = 300;

export function server(): Plugin[] {
  return [buildServer(), serveApi(), keepServerPrivate()];
}

function buildServer(): Plugin {
  return {
    name: "build-server",
    apply: "build",
    config: () => ({
      builder: {},
      environments: {
        client: { build: { outDir: "dist/client" } },
        ssr: {
          // With its packages inside it, the server needs no node_modules.
          resolve: { noExternal: true },
          build: {
            outDir: "dist/server",
            copyPublicDir: false,
            reportCompressedSize: false,
            sourcemap: true,
            rolldownOptions: {
              input: "server/kit/main.ts",
              output: { chunkFileNames: "[name]-[hash].js", sourcemapExcludeSources: true },
            },
          },
        },
      },
    }),
  };
}

function serveApi(): Plugin {
  return {
    name: "serve-api",
    config: () => ({ server: { watch: { ignored: [`${DATA_FOLDER}/**`] } } }),
    configureServer(vite) {
      const load = appLoader(vite);
      const listener = getRequestListener(
        async ({ url, method, headers, body, signal }, bindings) => {
          const app = await load();
          // The adapter's own request only stands in for a real one, and Hono's middleware cannot copy it here.
          const init = { method, headers, body, signal, duplex: "half" };
          const request = new Request(url, init);
          return (
            app?.fetch(request, bindings) ??
            Response.json({ error: "The server cannot start. Its log says why." }, { status: 500 })
          );
        },
        { overrideGlobalObjects: false },
      );
      vite.middlewares.use((request, response, next) => {
        if (request.url?.startsWith("/api/")) void listener(request, response);
        // Whoever has seen the front page can count on the admin link.
        else if (request.url === "/") void load().then(() => next());
        else next();
      });
      vite.httpServer?.once("listening", () => {
        const address = vite.httpServer?.address();
        if (address && typeof address === "object") process.env.APP_URL ||= `http://localhost:${address.port}`;
        loadEarly(vite, load);
      });
    },
  };
}

/** The admin link has to exist before the first request. Code that does not load is tried again once it has changed. */
function loadEarly(vite: ViteDevServer, load: () => Promise<unknown>): void {
  let loading = load();
  let retry: NodeJS.Timeout | undefined;
  vite.watcher.on("all", () => {
    clearTimeout(retry);
    retry = setTimeout(() => (loading = loading.then((app) => app ?? load())), SETTLE_MS);
  });
}

/** Vite runs again whatever has changed since the last load, which also applies a new migration. */
function appLoader(vite: ViteDevServer) {
  process.setSourceMapsEnabled(true);
  let hadDatabase = false;
  let hasFailed = false;
  const hasDatabase = () => existsSync(path.join(DATA_FOLDER, "app.db"));

  return async () => {
    // Vite would remember that an import had no file, and the open connection would go on using a deleted database.
    if (hasFailed || (hadDatabase && !hasDatabase())) {
      hasFailed = false;
      hadDatabase = false;
      vite.environments.ssr.moduleGraph.invalidateAll();
    }
    try {
      return ((await vite.ssrLoadModule("/server/kit/app.ts")) as typeof import("./app.ts")).app;
    } catch {
      // Vite has logged the error.
      hasFailed = true;
      return undefined;
    } finally {
      hadDatabase = hasDatabase();
    }
  };
}

function keepServerPrivate(): Plugin {
  return {
    name: "keep-server-private",
    enforce: "pre",
    config: () => ({ server: { fs: { deny: [...VITE_DENIES, `${SERVER_FOLDER}/**`, `${DATA_FOLDER}/**`] } } }),
    load(id) {
      if (this.environment.name === "client" && id.startsWith(`${SERVER_FOLDER}/`)) {
        this.error(
          `A page may only \`import type\` from ${path.relative(".", id)}. Put code that both sides need in src/lib.`,
        );
      }
    },
  };
}
