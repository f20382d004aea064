// Serves a SvelteKit build whose adapter is for another host. It is copied into a release's .svelte-kit/, so it
// imports only what the project has.

import { createReadStream, existsSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createRequire } from "node:module";
import path from "node:path";
import { Readable } from "node:stream";

type Middleware = (request: IncomingMessage, response: ServerResponse, next: () => void) => void;

interface KitServer {
  init(options: { env: NodeJS.ProcessEnv; read: (file: string) => unknown }): Promise<void>;
  respond(request: Request, options: { getClientAddress: () => string }): Promise<Response>;
}

interface KitNode {
  getRequest: (options: { request: IncomingMessage; base: string }) => Promise<Request>;
  setResponse: (response: ServerResponse, answer: Response) => Promise<void>;
}

const output = path.join(import.meta.dirname, "output");
const load = async <T>(name: string): Promise<T> => (await import(name)) as T;
const { Server } = await load<{ Server: new (manifest: unknown) => KitServer }>(`${output}/server/index.js`);
const { manifest } = await load<{ manifest: unknown }>(`${output}/server/manifest.js`);
const { getRequest, setResponse } = await load<KitNode>("@sveltejs/kit/node");
// SvelteKit depends on this file server, though the project need not.
const requireAsKit = createRequire(import.meta.resolve("@sveltejs/kit"));
const sirv = requireAsKit("sirv") as (folder: string, options: { etag: boolean }) => Middleware;

const server = new Server(manifest);
await server.init({ env: process.env, read: (file) => Readable.toWeb(createReadStream(`${output}/server/${file}`)) });
const fileServers = ["client", "prerendered/dependencies", "prerendered/pages"]
  .map((folder) => path.join(output, folder))
  .filter((folder) => existsSync(folder))
  .map((folder) => sirv(folder, { etag: true }));

async function render(request: IncomingMessage, response: ServerResponse): Promise<void> {
  const { host, "x-forwarded-proto": scheme = "http", "x-forwarded-for": visitor } = request.headers;
  const asked = await getRequest({ request, base: `${String(scheme)}://${host}` });
  const getClientAddress = () => String(visitor ?? request.socket.remoteAddress);
  await setResponse(response, await server.respond(asked, { getClientAddress }));
}

function answer(request: IncomingMessage, response: ServerResponse, [first, ...rest] = fileServers): void {
  if (first && ["GET", "HEAD"].includes(request.method ?? "")) {
    return first(request, response, () => answer(request, response, rest));
  }
  render(request, response).catch((error: unknown) => {
    console.error(error);
    response.destroy();
  });
}

createServer(answer).listen(Number(process.env.PORT), process.env.HOST);
