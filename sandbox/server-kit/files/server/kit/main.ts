// The server that `npm start` runs, once it is built into dist/server.

import { createServer } from "node:http";
import path from "node:path";
import { getRequestListener } from "@hono/node-server";
import { app } from "./app.ts";
import { HOST, PORT } from "./env.ts";
import { logError } from "./errors.ts";
import { pagesIn } from "./pages.ts";

/** A proxy has to be the one that closes an idle connection, or it may send a request into one that is closing. */
const KEEP_ALIVE_MS = 120_000;
const STOP_TIMEOUT_MS = 1_000;

const serveApi = getRequestListener(app.fetch);
const servePages = getRequestListener(pagesIn(path.join(import.meta.dirname, "../client")).fetch);
const server = createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
  void (request.url?.startsWith("/api/") ? serveApi : servePages)(request, response);
});
server.listen(PORT, HOST, () => console.log(`Listening on ${HOST}:${PORT}`));

/** Node writes its compile cache when it exits, but not when a signal ends it. */
function stop() {
  server.close(() => process.exit(0));
  setTimeout(() => process.exit(0), STOP_TIMEOUT_MS);
}

process.on("SIGTERM", stop).on("SIGINT", stop);
process.on("unhandledRejection", (error) => logError("A promise that nothing awaited", error));
process.on("uncaughtException", (error) => {
  logError("The server", error);
  process.exit(1);
});
