// Finding where servers listen, without reading the kernel's tables at each look.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { listeners } from "../assets/listeners.mjs";

async function listen(host) {
  const server = createServer().listen(0, host).unref();
  await once(server, "listening");
  return server;
}

async function isFound(server) {
  const { port } = server.address();
  for (let looks = 0; looks < 100; looks++) {
    if (listeners().some((listener) => listener.port === port)) return true;
    await sleep(50);
  }
  return false;
}

test("a server is found though another closed as it opened", async () => {
  const first = await listen("127.0.0.1");
  assert.ok(await isFound(first));
  await once(first.close(), "close");
  assert.ok(await isFound(await listen("127.0.0.1")));
});

test("a server on every address is found beside one on IPv4", async () => {
  assert.ok(await isFound(await listen("127.0.0.1")));
  assert.ok(await isFound(await listen(undefined)));
});
