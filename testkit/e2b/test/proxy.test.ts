import assert from "node:assert/strict";
import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import type { Sandbox, SandboxNetworkOpts } from "e2b";
import { startStandIn } from "./stand-in.ts";

const PORT = 28_471;
const { url, create } = await startStandIn();

async function serving(network: SandboxNetworkOpts): Promise<Sandbox> {
  const sandbox = await create({ network });
  const listening = Promise.withResolvers<string>();
  const envs = { NODE: process.execPath, SCRIPT: `${import.meta.dirname}/echo-server.ts`, PORT: String(PORT) };
  const { resolve: onStdout, reject: onStderr } = listening;
  const server = await sandbox.commands.run('"$NODE" "$SCRIPT"', { background: true, envs, onStdout, onStderr });
  await listening.promise;
  await server.disconnect();
  return sandbox;
}

/** Not `fetch`, which cannot set Host or Upgrade. */
async function ask(headers: Record<string, string>, body?: string): Promise<string> {
  const sent = request(`${url}/page?q=1`, { method: body ? "POST" : "GET", headers }).end(body);
  const [answer] = (await once(sent, "response")) as [IncomingMessage];
  return `${answer.statusCode} ${await text(answer)}`;
}

// Both listen on the same port, each at its own address.
const [secret, open] = await Promise.all([
  serving({ allowPublicTraffic: false }),
  serving({ maskRequestHost: "localhost:${PORT}" }),
]);
const host = secret.getHost(PORT);
const route = { "e2b-sandbox-id": secret.sandboxId, "e2b-sandbox-port": String(PORT) };
const token = { "e2b-traffic-access-token": secret.trafficAccessToken ?? "" };
const upgrade = { connection: "upgrade", upgrade: "websocket" };

void test("a private server is reached only with the token, by host or by headers", async () => {
  assert.equal(await ask({ host, ...token }, "sent"), `200 POST ${host}/page?q=1 sent`);
  assert.match(await ask({ ...route, ...token }), /^200 GET/);
  assert.match(await ask({ host }), /^403 .*missing/);
  assert.match(await ask({ ...route, "e2b-traffic-access-token": "no" }), /^403 .*invalid/);
});

void test("a public server needs no token, and can have its host masked", async () => {
  assert.equal(open.trafficAccessToken, undefined);
  assert.equal(await ask({ host: open.getHost(PORT) }), `200 GET localhost:${PORT}/page?q=1 `);
});

void test("routing headers count for nothing under a foreign host", async () => {
  assert.match(await ask({ host: "preview.example", ...route, ...token }), /^400/);
});

void test("a closed port and a missing sandbox are both 502", async () => {
  for (const kind of [{}, upgrade]) {
    assert.match(await ask({ ...kind, host: secret.getHost(PORT + 1), ...token }), /^502 .*port is not open/);
    assert.match(await ask({ ...kind, host: `${PORT}-igone.localhost` }), /^502 .*was not found/);
  }
});

void test("a WebSocket needs the token, and closes with its sandbox", async () => {
  assert.match(await ask({ ...route, ...upgrade }), /^403/);
  const socket = new WebSocket(url.replace("http", "ws"), { headers: { ...route, ...token } });
  await once(socket, "open");
  socket.send("ping");
  const [message] = (await once(socket, "message")) as [MessageEvent];
  assert.equal(message.data, "ping");
  const closed = new Promise((resolve) => socket.addEventListener("close", resolve));
  await secret.kill();
  await closed;
});
