// Serves a build's output by the rules of a published site. `gateway/src/files.rs` is the original.

import { once } from "node:events";
import { createReadStream, readdirSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { unescape } from "node:querystring";
import { pipeline } from "node:stream";
import { type App, DoesNotStart } from "./app.ts";
import { contentTypeOf } from "./mime.ts";

/** Marks an answer that is the front page only because no file has the path that was asked for. */
export const FALLBACK_HEADER = "x-siesta-fallback";
const INDEX = "index.html";
const SAFE_METHODS = ["GET", "HEAD", "OPTIONS", "TRACE"];

export async function serveFiles(folder: string): Promise<App> {
  const files = listFiles(folder);
  const server = createServer((request, response) => answer(files, request, response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    log: () => "",
    stop: async () => {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** A release is a list of files by path, so no request can name anything outside it. */
function listFiles(folder: string): Map<string, string> {
  try {
    const files = readdirSync(folder, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => path.resolve(entry.parentPath, entry.name));
    return new Map(files.map((file) => [path.relative(folder, file), file]));
  } catch (error) {
    throw new DoesNotStart(`The build left no folder ${folder} to serve.`, { cause: error });
  }
}

function answer(files: Map<string, string>, request: IncomingMessage, response: ServerResponse): void {
  if (!SAFE_METHODS.includes(request.method ?? "")) {
    response.writeHead(405, { allow: "GET, HEAD" }).end();
    return;
  }
  const wanted = unescape(request.url?.split("?")[0] ?? "")
    .replaceAll("\0", "")
    .replace(/^\/+|\/+$/g, "");
  const exact = [wanted || INDEX, `${wanted}/${INDEX}`, `${wanted}.html`].find((name) => files.has(name));
  const [address = "", query] = request.url?.split("?") ?? [];
  if (exact === `${wanted}/${INDEX}` && request.headers.accept?.includes("text/html") && !address.endsWith("/")) {
    response.writeHead(307, { location: `${address}/${query ? `?${query}` : ""}` }).end();
    return;
  }
  // Any other page is one of the app's own routes. A missing script or picture must not be answered with a page.
  const mayBeRoute = request.headers.accept?.includes("text/html") || !path.basename(wanted).includes(".");
  const file = files.get(exact ?? (mayBeRoute ? INDEX : ""));
  if (!file) {
    response.writeHead(404, { "content-type": "text/plain; charset=utf-8", "cache-control": "no-store" });
    response.end("There is no such file.");
    return;
  }
  if (!exact) response.setHeader(FALLBACK_HEADER, "1");
  response.writeHead(200, {
    "content-type": contentTypeOf(file),
    // The files do not change while they are served, and a cached script is not compiled again.
    "cache-control": file.endsWith(".html") ? "no-cache" : "max-age=3600",
    "x-content-type-options": "nosniff",
  });
  // A browser may drop a request at any time.
  pipeline(createReadStream(file), response, () => {});
}
