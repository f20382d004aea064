// Finds out from /proc which processes a command has started, and where they are listening.

import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const LISTEN_STATE = "0A";
const IPV6_LOOPBACK = "00000000000000000000000001000000";

/** Processes and their files go away while they are read, and a kernel may have no IPv6. */
function ifPresent<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The leader's process group, and any descendant that has left it. */
function familyOf(leader: number): number[] {
  const processes = (ifPresent(() => readdirSync("/proc")) ?? []).flatMap((pid) => {
    const stat = /^\d+$/.test(pid) && ifPresent(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
    if (!stat) return [];
    // The name, in brackets, may hold spaces.
    const [, , parent, group] = stat.slice(stat.lastIndexOf(")")).split(" ");
    return { pid: Number(pid), parent: Number(parent), group: Number(group) };
  });
  const family = new Set(processes.filter(({ group }) => group === leader).map(({ pid }) => pid));
  for (const member of family) {
    for (const { pid, parent } of processes) if (parent === member) family.add(pid);
  }
  return [...family];
}

export function killFamily(leader: number): void {
  for (const pid of [-leader, ...familyOf(leader)]) ifPresent(() => process.kill(pid, "SIGKILL"));
}

/** The loopback origins at which the leader's family listens, lowest port first. */
export function originsOf(leader: number): string[] {
  const open = new Set(
    familyOf(leader)
      .flatMap((pid) => ifPresent(() => readdirSync(`/proc/${pid}/fd`).map((fd) => `/proc/${pid}/fd/${fd}`)) ?? [])
      .map((link) => ifPresent(() => readlinkSync(link))),
  );
  return ["tcp", "tcp6"]
    .flatMap((table) => ifPresent(() => readFileSync(`/proc/net/${table}`, "utf8").split("\n")) ?? [])
    .flatMap((row) => {
      const [, local = "", , state, , , , , , inode] = row.trim().split(/\s+/);
      if (state !== LISTEN_STATE || !open.has(`socket:[${inode}]`)) return [];
      const [address, port = ""] = local.split(":");
      return { host: address === IPV6_LOOPBACK ? "[::1]" : "127.0.0.1", port: parseInt(port, 16) };
    })
    .toSorted((a, b) => a.port - b.port)
    .map(({ host, port }) => `http://${host}:${port}`);
}
