// Stands on the preview's port before a server that knows nothing of Siesta, and gives its pages the page script.

import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { unescape } from "node:querystring";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { closeOnChange, CHANGES_SOCKET } from "./change-socket.mjs";
import { exitWith } from "./exit.mjs";
import { answerPage } from "./page-routes.mjs";
import { locateInServed } from "./places-served.mjs";
import { asksForPage, relay } from "./relay.mjs";

/**
 * @typedef {import("./relay.mjs").Target} Target
 * @typedef {import("node:http").IncomingMessage} Request
 */

const RESTART_WAIT_MS = 20_000;
const RESTART_POLL_MS = 50;
/** Next.js refuses these to any origin that its config does not name. */
const NEXT_INTERNAL = /^[^?]*\/(_next\/|__nextjs)/;
/** These would give any visitor the server's source, or its debugger. */
const NEXT_TOOLS = /^[^?]*\/(__nextjs_(source-map|original-stack-frame|launch-editor|attach-nodejs)|_next\/mcp)/;

/**
 * Passes the page's own requests off as local where the server takes no others. Another site's stay foreign.
 * @param {Request} request
 * @param {Target} target
 */
function makeAcceptable({ url = "", headers }, { port, refusesOtherHosts }) {
  if (!refusesOtherHosts && !NEXT_INTERNAL.test(url)) return;
  if (URL.parse(headers.origin ?? "")?.host === headers.host) headers.origin = `http://localhost:${port}`;
  if (refusesOtherHosts) headers.host = `localhost:${port}`;
}

/**
 * @param {() => Target | undefined} currentTarget
 * @param {() => string} version Changes when the pages' source does.
 * @returns {import("node:http").Server} Not yet listening.
 */
export function createFront(currentTarget, version) {
  /**
   * Waits for a server that its watcher is restarting.
   * @param {Request} request
   */
  async function connectFor(request) {
    const deadline = performance.now() + RESTART_WAIT_MS;
    while (performance.now() < deadline && !request.socket.destroyed) {
      const target = currentTarget();
      const connection = target && connect({ host: target.host, port: target.port, noDelay: true });
      if (connection && (await once(connection, "connect").catch(() => false))) {
        makeAcceptable(request, target);
        return connection;
      }
      await sleep(RESTART_POLL_MS);
    }
    throw new Error("The server is not listening.");
  }

  /** @type {import("./places.mjs").Locator} */
  async function locate(clue) {
    const target = currentTarget();
    return target && locateInServed(target, process.cwd(), clue);
  }

  const server = createServer({ requestTimeout: 0, maxHeaderSize: 1 << 20 }, (request, response) => {
    if (answerPage(request, response, locate)) return;
    if (request.url === "/@siesta/version") return void response.end(version());
    if (NEXT_TOOLS.test(unescape(request.url ?? "").replaceAll("\\", "/"))) return void response.writeHead(204).end();
    const facts = asksForPage(request) ? { version: version() } : undefined;
    connectFor(request)
      .then((connection) => relay(request, response, connection, facts))
      .catch(() => response.destroy());
  });

  server.on("upgrade", (request, socket, head) => {
    socket.on("error", () => {});
    if (request.url?.startsWith(CHANGES_SOCKET)) return closeOnChange(request, socket, version);
    connectFor(request)
      .then((connection) => {
        const headers = Object.entries(request.headers).map(([name, value]) => `${name}: ${String(value)}\r\n`);
        connection.write(`${request.method} ${request.url} HTTP/1.1\r\n${headers.join("")}\r\n`, "latin1");
        connection.write(head);
        pipeline(socket, connection, socket, () => {});
      })
      .catch(() => socket.destroy());
  });
  return server.on("error", exitWith);
}
