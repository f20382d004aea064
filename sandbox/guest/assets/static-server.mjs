// Serves a project of plain pages with its files unchanged, in the way that the gateway does once it is published.

import { once } from "node:events";
import { createReadStream, existsSync, statSync } from "node:fs";
import { createServer } from "node:http";
import path from "node:path";
import { unescape } from "node:querystring";
import { pipeline } from "node:stream";
import { isPrivate } from "./file-kinds.mjs";
import { stampOf } from "./file-stamps.mjs";
import { createFront } from "./front.mjs";
import { mediaType } from "./media-types.mjs";
import { realFile } from "./page-files.mjs";

const HOST = "127.0.0.1";
const INDEX = "index.html";
const SITE_FOLDERS = [".", "public", "docs", "src"];

export const findSiteFolder = () => SITE_FOLDERS.find((folder) => existsSync(path.join(folder, INDEX)));

/**
 * @param {string} root
 * @param {string} name
 */
function publicFile(root, name) {
  const named = path.join(root, name);
  const file = realFile(named);
  if (!file || !named.startsWith(`${root}/`) || !statSync(file).isFile()) return undefined;
  // A link must not lead to what could not be asked for by its own name.
  return [named, file].some((each) => isPrivate(process.cwd(), each)) ? undefined : file;
}

/**
 * @param {string | undefined} header
 * @param {number} size
 * @returns {{ start: number, end: number } | undefined} Nothing if it is malformed or is several, as HTTP allows.
 */
function rangeOf(header, size) {
  const [, first, last] = header?.match(/^bytes=(\d*)-(\d*)$/) ?? [];
  if (!first) return last ? { start: Math.max(size - Number(last), 0), end: size - 1 } : undefined;
  return { start: Number(first), end: Math.min(last ? Number(last) : Infinity, size - 1) };
}

/**
 * @param {string} file
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
function sendFile(file, { headers }, response) {
  const { size, ctimeMs } = statSync(file);
  const etag = `"${size}-${ctimeMs}"`;
  const always = { etag, "cache-control": "no-cache", "accept-ranges": "bytes", "x-content-type-options": "nosniff" };
  if (headers["if-none-match"]?.includes(etag)) return void response.writeHead(304, always).end();
  const range = (headers["if-range"] ?? etag) === etag ? rangeOf(headers.range, size) : undefined;
  if (range && range.start > range.end)
    return void response.writeHead(416, { "content-range": `bytes */${size}` }).end();
  response.writeHead(range ? 206 : 200, {
    ...always,
    "content-type": mediaType(file),
    "content-length": range ? range.end - range.start + 1 : size,
    ...(range && { "content-range": `bytes ${range.start}-${range.end}/${size}` }),
  });
  pipeline(createReadStream(file, range), response, () => {});
}

/**
 * @param {string} root
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:http").ServerResponse} response
 */
function answer(root, request, response) {
  if (request.method !== "GET" && request.method !== "HEAD")
    return void response.writeHead(405, { allow: "GET, HEAD" }).end();
  const [pathname, query = ""] = (request.url ?? "/").split(/(\?.*)/s);
  const name = unescape(pathname).replace(/\/+$/, "");
  const folderIndex = publicFile(root, `${name}/${INDEX}`);
  // Without the slash, the page's relative links would start from the folder above.
  if (folderIndex && !pathname.endsWith("/"))
    return void response.writeHead(302, { location: `./${path.basename(pathname)}/${query}` }).end();
  // Any other page is one of the app's own routes. A missing script or picture must not be answered with a page.
  const mayBeRoute = request.headers.accept?.includes("text/html") || !path.basename(name).includes(".");
  const file =
    publicFile(root, name) ??
    folderIndex ??
    publicFile(root, `${name}.html`) ??
    (mayBeRoute ? publicFile(root, INDEX) : undefined);
  if (file) sendFile(file, request, response);
  else response.writeHead(404, { "content-type": "text/plain" }).end("There is no such file.");
}

/**
 * @param {number} port
 * @param {string} folder
 */
export async function serveFiles(port, folder) {
  const root = path.resolve(folder);
  const files = createServer((request, response) => {
    try {
      answer(root, request, response);
    } catch {
      // The file went away while it was looked at.
      response.destroy();
    }
  });
  await once(files.listen(0, HOST), "listening");
  const target = { host: HOST, port: /** @type {import("node:net").AddressInfo} */ (files.address()).port };
  const version = () => stampOf(`${folder}/**/*.*`, ["node_modules"]);
  await once(createFront(() => target, version).listen(port, HOST), "listening");
  console.log(`Serving the files of ${root} as they are.`);
}
