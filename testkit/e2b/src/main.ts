// A stand-in for E2B's service on loopback. The address that it prints serves as E2B_API_URL and E2B_SANDBOX_URL.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";
import { parseArgs } from "node:util";
import { buildRoutes } from "./builds.ts";
import { controlRoutes } from "./control.ts";
import { ENVD_PORT, serveEnvd } from "./envd.ts";
import { dispatch, Refusal, replyTo, send, urlOf } from "./http.ts";
import { forward, isForSandbox, targetOf, tunnel } from "./proxy.ts";
import { Sandboxes } from "./sandbox.ts";
import { Templates } from "./templates.ts";
import { Uploads } from "./uploads.ts";

const { values } = parseArgs({
  options: {
    key: { type: "string" },
    root: { type: "string" },
    templates: { type: "string" },
    "page-size": { type: "string", default: "2" },
  },
});
const pageSize = Number(values["page-size"]);
if (!values.key || !values.root || !values.templates || !Number.isInteger(pageSize) || pageSize < 1) {
  console.error("Usage: main.ts --key KEY --root DIR --templates DIR [--page-size N]");
  process.exit(2);
}

const root = path.resolve(values.root);
const templates = new Templates(path.resolve(values.templates));
const sandboxes = new Sandboxes(root);
const uploads = new Uploads(path.join(root, "uploads"));
const api = [
  ...controlRoutes(sandboxes, templates, pageSize),
  ...buildRoutes(path.join(root, "builds"), templates, uploads),
];

async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (isForSandbox(request)) {
    const target = targetOf(request, sandboxes);
    return target.port === ENVD_PORT
      ? serveEnvd(target.sandbox, request, response)
      : forward(target, request, response);
  }
  if (urlOf(request).pathname.startsWith("/uploads/")) return send(response, await uploads.receive(request));
  if (request.headers["x-api-key"] !== values.key) throw new Refusal(401, "Invalid API key");
  send(response, await dispatch(api, request));
}

const server = createServer((request, response) => {
  serve(request, response).catch((error: unknown) => {
    if (response.headersSent) response.destroy();
    else send(response, replyTo(error));
  });
});
server.on("upgrade", (request, socket, head) => void tunnel(sandboxes, request, socket, head));
// E2B keeps idle connections for ten minutes. Node's five seconds would race with a client's pool.
server.keepAliveTimeout = 620_000;

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(0));
// On exit, so that a crash leaves nothing running either.
process.on("exit", () => sandboxes.all().forEach((sandbox) => sandbox.kill()));

await once(server.listen(0, "127.0.0.1"), "listening");
console.log(`E2B stand-in at http://127.0.0.1:${(server.address() as AddressInfo).port}`);
