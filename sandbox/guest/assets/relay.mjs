// Passes a request on to a server, and adds the page script to the answer if that is a page.

import { randomBytes } from "node:crypto";
import { request as send } from "node:http";
import { PassThrough, pipeline } from "node:stream";
import zlib from "node:zlib";
import { admitScript, injecting } from "./html-injection.mjs";
import { PAGE_SCRIPT } from "./page-routes.mjs";
import { basePath, withoutLocalOrigin } from "./redirects.mjs";
import { failureSince } from "./server-log.mjs";

/**
 * @typedef {import("node:http").IncomingMessage} Message
 * @typedef {import("node:http").ServerResponse} Response
 * @typedef {{ host: string, port: number, isVite?: boolean, nextVersion?: number, refusesOtherHosts?: boolean }} Target
 * @typedef {{ version?: string, status?: number, failure?: import("./server-log.mjs").Failure }} PageFacts
 */

const HOP_HEADERS = ["connection", "keep-alive", "transfer-encoding"];
/** @type {Record<string, () => import("node:stream").Duplex>} */
const DECODERS = {
  identity: () => new PassThrough(),
  gzip: zlib.createUnzip,
  deflate: zlib.createUnzip,
  br: zlib.createBrotliDecompress,
  zstd: zlib.createZstdDecompress,
};

/**
 * HTML that a script fetches is data, and must arrive as it was sent.
 * @param {Message} request
 */
export function asksForPage({ method, headers }) {
  return method !== "HEAD" && !!headers.accept?.includes("text/html") && headers["sec-fetch-mode"] !== "cors";
}

/** @param {Message} answer */
function isPage({ statusCode = 0, headers }) {
  return (
    /^text\/html/i.test(headers["content-type"] ?? "") &&
    !headers["content-disposition"]?.startsWith("attachment") &&
    (headers["content-encoding"] ?? "identity") in DECODERS &&
    (statusCode >= 400 || statusCode <= 203)
  );
}

/**
 * @param {Message} answer
 * @param {Response} response
 * @param {PageFacts} facts
 */
function sendPage(answer, response, facts) {
  const nonce = randomBytes(16).toString("hex");
  const policies = answer.headersDistinct["content-security-policy"]?.flatMap((header) => header.split(","));
  const host = response.req.headersDistinct.host?.[0] ?? "";
  const admitting = policies?.map((policy) => admitScript(policy, host, nonce));
  if (admitting) response.setHeader("content-security-policy", admitting);
  for (const name of ["content-length", "content-encoding", "etag", "last-modified"]) response.removeHeader(name);
  const data = encodeURIComponent(JSON.stringify(facts));
  const tag = `<script src="${PAGE_SCRIPT}"${admitting ? ` nonce="${nonce}"` : ""} data-facts="${data}"></script>`;
  pipeline(answer, DECODERS[answer.headers["content-encoding"] ?? "identity"](), injecting(tag), response, () => {});
}

/**
 * @param {Message} request
 * @param {Response} response
 * @param {import("node:net").Socket} connection To the server.
 * @param {PageFacts} [facts] What the page script is told.
 */
export function relay(request, response, connection, facts) {
  const startedAt = performance.now();
  const wantsPage = asksForPage(request);
  const headers = { ...request.headers, connection: "close" };
  if (wantsPage) {
    headers["accept-encoding"] = "identity";
    // The browser's copy has an old nonce and old facts, or no script.
    delete headers["if-none-match"];
    delete headers["if-modified-since"];
  }
  const { method, url } = request;
  const onward = send({ method, path: url, headers, createConnection: () => connection, maxHeaderSize: 1 << 20 });
  // The guest and the gateway take a dropped connection for a server that is restarting.
  onward.on("error", () => response.headersSent || response.destroy());
  response.on("close", () => connection.destroy());
  onward.on("response", (answer) => {
    const status = answer.statusCode ?? 502;
    const base = status === 404 && url === "/" && basePath();
    if (base) return void response.writeHead(302, { location: base }).end();
    response.statusCode = status;
    for (const [name, values = []] of Object.entries(answer.headersDistinct)) {
      if (!HOP_HEADERS.includes(name)) response.setHeader(name, values);
    }
    const { location } = answer.headers;
    if (location) response.setHeader("location", withoutLocalOrigin(location, connection.remotePort));
    if (!wantsPage || !isPage(answer)) {
      // An event stream may have nothing to say yet.
      if (!answer.headers["content-length"]) response.flushHeaders();
      pipeline(answer, response, () => {});
    } else if (status < 500) {
      sendPage(answer, response, { ...facts });
    } else {
      void failureSince(startedAt).then((failure) => sendPage(answer, response, { ...facts, status, failure }));
    }
  });
  request.pipe(onward);
}
