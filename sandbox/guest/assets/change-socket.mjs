// Lets a page whose server has no hot reload know that it is out of date, by closing a WebSocket.
// So the page learns of a restart in the same way, and no frame is ever sent.

import { hash } from "node:crypto";

export const CHANGES_SOCKET = "/@siesta/changes?";
const HANDSHAKE_SUFFIX = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
const POLL_MS = 400;

/** @type {Map<import("node:stream").Duplex, string>} The version that each page was served at. */
const pages = new Map();
let isPolling = false;

/**
 * @param {import("node:http").IncomingMessage} request
 * @param {import("node:stream").Duplex} socket
 * @param {() => string} version
 */
export function closeOnChange({ url = "", headers }, socket, version) {
  const accept = hash("sha1", `${headers["sec-websocket-key"]}${HANDSHAKE_SUFFIX}`, "base64");
  socket.write(
    `HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`,
  );
  pages.set(socket, url.slice(CHANGES_SOCKET.length));
  // All that a page sends is its goodbye.
  for (const event of ["data", "end"]) socket.on(event, () => socket.destroy());
  socket.on("close", () => pages.delete(socket));
  if (isPolling) return;
  isPolling = true;
  setInterval(() => {
    if (pages.size === 0) return;
    const current = version();
    for (const [page, served] of pages) if (served !== current) page.destroy();
  }, POLL_MS);
}
