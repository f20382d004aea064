// The proxy in front of every sandbox's ports.

import { once } from "node:events";
import { type IncomingMessage, request as httpRequest, type ServerResponse, STATUS_CODES } from "node:http";
import { connect, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import { ENVD_PORT } from "./envd.ts";
import { Refusal, replyTo } from "./http.ts";
import type { Sandbox, Sandboxes } from "./sandbox.ts";

const TOKEN = "e2b-traffic-access-token";
const PORT_HOST = /^(\d+)-([a-z0-9]+)\./;
// E2B heeds the routing headers only under these hosts.
const SHARED_HOST = /^(sandbox\..+|localhost|127(\.\d+){3}|\[::1\])(:\d+)?$/;

type Target = { sandbox: Sandbox; port: number };

export function isForSandbox({ headers }: IncomingMessage): boolean {
  return "e2b-sandbox-id" in headers || "e2b-sandbox-port" in headers || PORT_HOST.test(headers.host ?? "");
}

function addressee({ headers }: IncomingMessage): { id: string; port: number } {
  const host = headers.host ?? "";
  const [port, id] = SHARED_HOST.test(host)
    ? [headers["e2b-sandbox-port"], headers["e2b-sandbox-id"]]
    : (PORT_HOST.exec(host)?.slice(1) ?? []);
  if (typeof id !== "string" || !/^\d+$/.test(String(port))) throw new Refusal(400, "Invalid host or routing headers");
  return { id, port: Number(port) };
}

export function targetOf(request: IncomingMessage, sandboxes: Sandboxes): Target {
  const { id: sandboxId, port } = addressee(request);
  const sandbox = sandboxes.find(sandboxId);
  // The SDK tells the two kinds of 502 apart by their words.
  if (!sandbox) throw new Refusal(502, "The sandbox was not found", { sandboxId });
  const token = request.headers[TOKEN];
  if (port !== ENVD_PORT && sandbox.trafficToken && token !== sandbox.trafficToken) {
    const fault = token ? "Provided token is invalid." : `Token header '${TOKEN}' is missing`;
    throw new Refusal(403, `Sandbox is secured with traffic access token. ${fault}`, { sandboxId });
  }
  return { sandbox, port };
}

function portClosed({ sandbox, port }: Target): Refusal {
  return new Refusal(502, "The sandbox is running but port is not open", { sandboxId: sandbox.id, port });
}

async function dial(target: Target): Promise<Socket> {
  try {
    const socket = connect(target.port, target.sandbox.address);
    await once(socket, "connect");
    return socket;
  } catch {
    throw portClosed(target);
  }
}

/** As on E2B, the server inside sees the routing headers and the token too. */
function headersFor({ sandbox, port }: Target, { headers }: IncomingMessage) {
  const mask = sandbox.settings.maskRequestHost?.replaceAll("${PORT}", String(port));
  return mask ? { ...headers, host: mask, "x-forwarded-host": headers.host } : headers;
}

export async function forward(target: Target, request: IncomingMessage, response: ServerResponse): Promise<void> {
  const socket = await dial(target);
  response.on("close", () => socket.destroy());
  const inward = httpRequest({
    createConnection: () => socket,
    method: request.method,
    path: request.url,
    headers: { ...headersFor(target, request), connection: "close" },
  });
  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    request.pipe(inward.on("response", resolve).on("error", () => reject(portClosed(target))));
  });
  const { connection: _, "transfer-encoding": __, ...headers } = answer.headers;
  response.writeHead(answer.statusCode ?? 502, headers).flushHeaders();
  await pipeline(answer, response);
}

/** Passes an upgrade on as bytes, so the server inside gives the answer, whatever it is. */
export async function tunnel(sandboxes: Sandboxes, request: IncomingMessage, client: Duplex, head: Buffer) {
  client.on("error", () => client.destroy());
  try {
    const target = targetOf(request, sandboxes);
    const server = await dial(target);
    const lines = Object.entries(headersFor(target, request)).map(([name, value]) => `${name}: ${String(value)}\r\n`);
    server.write(`${request.method} ${request.url} HTTP/1.1\r\n${lines.join("")}\r\n`, "latin1");
    server.write(head);
    // When either side breaks, the pipelines close both.
    await Promise.allSettled([pipeline(client, server), pipeline(server, client)]);
  } catch (error) {
    const { status, body } = replyTo(error);
    const json = JSON.stringify(body);
    const headers = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(json)}\r\nconnection: close`;
    client.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}\r\n\r\n${json}`);
  }
}
