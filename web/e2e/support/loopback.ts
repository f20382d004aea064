import { randomInt } from "node:crypto";
import { once } from "node:events";
import type { Server } from "node:http";
import { createServer, type AddressInfo } from "node:net";

/** Listens on a free port, and returns the origin. */
export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export function close(server: Server) {
  server.close();
  server.closeAllConnections();
}

// Below the ports that the kernel hands out by itself, so that nothing takes one between the check and its use.
const FIXED_PORTS = { from: 20_000, to: 30_000 };

async function isFree(port: number): Promise<boolean> {
  const server = createServer().listen(port, "127.0.0.1");
  const free = await once(server, "listening").then(
    () => true,
    () => false,
  );
  if (free) await once(server.close(), "close");
  return free;
}

/** The first of `count` free ports in a row, for settings that name a port before anything listens on it. */
export async function freePorts(count: number): Promise<number> {
  for (let tries = 0; tries < 20; tries++) {
    const first = randomInt(FIXED_PORTS.from, FIXED_PORTS.to - count);
    const free = await Promise.all(Array.from({ length: count }, (_, offset) => isFree(first + offset)));
    if (free.every(Boolean)) return first;
  }
  throw new Error(`Found no ${count} free ports in a row.`);
}
