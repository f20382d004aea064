// The Vite plugin that lets a server which the project's script starts be used at the preview's address.

import { createServer } from "node:http";

/** @typedef {import("node:http").Server} Server */

/** Without these, the hot reload socket dials whatever address the page came from. */
const SOCKET_ADDRESS = new Set(["protocol", "host", "port", "clientPort"]);
/** @type {WeakMap<Server, Server>} For each of the app's servers, the one whose upgrades its Vite listens to. */
const socketServers = new WeakMap();

/** @param {unknown} options */
function withoutAddress(options) {
  if (!options || typeof options !== "object") return {};
  return Object.fromEntries(Object.entries(options).filter(([name]) => !SOCKET_ADDRESS.has(name)));
}

/**
 * @param {Server} appServer
 * @param {Server} socketServer
 */
function passUpgrades(appServer, socketServer) {
  const isKnown = socketServers.has(appServer);
  socketServers.set(appServer, socketServer);
  if (isKnown) return;
  appServer.on("upgrade", (request, socket, head) => {
    if (request.headers["sec-websocket-protocol"]?.startsWith("vite-"))
      socketServers.get(appServer)?.emit("upgrade", request, socket, head);
    else if (appServer.listenerCount("upgrade") === 1) socket.destroy();
  });
}

/**
 * Certificate plugins switch HTTPS on after the config is resolved.
 * @param {import("vite").ResolvedConfig} config
 */
export function forbidHttps(config) {
  Object.defineProperty(config.server, "https", { get: () => undefined, set: () => {}, configurable: true });
}

/** @returns {import("vite").Plugin} */
export function previewAddress() {
  /** @type {Server} As middleware, Vite would open a port for its socket, which no visitor can reach. */
  let socketServer;
  return {
    name: "siesta-address",
    enforce: "post",
    config: {
      order: "post",
      // Changed in place, because a returned config is merged and so cannot unset anything.
      handler(config) {
        // The gateway has checked the host already.
        const server = { ...config.server, allowedHosts: /** @type {const} */ (true), open: false, origin: undefined };
        config.server = server;
        if (server.ws === false) return;
        const [hmr, ws] = [server.hmr, server.ws].map(withoutAddress);
        if (server.middlewareMode && !hmr.server && !ws.server) socketServer = createServer();
        const own = socketServer && { server: socketServer };
        if (server.hmr !== false) server.hmr = { ...hmr, ...own };
        if (server.ws) server.ws = { ...ws, ...own };
      },
    },
    configResolved: forbidHttps,
    configureServer: {
      order: "pre",
      handler({ middlewares }) {
        // Only a request shows which server Vite is a middleware of.
        middlewares.use((request, _, next) => {
          const { server } = /** @type {{ server?: Server }} */ (request.socket ?? {});
          if (server && socketServer) passUpgrades(server, socketServer);
          next();
        });
      },
    },
  };
}
