// Finds out from /proc where the processes that the launcher started are listening.

import { readdirSync, readFileSync, readlinkSync } from "node:fs";

/** @typedef {{ inode: string, host: string, port: number }} Listener */

const LISTEN_STATE = "0A";
const IPV6_LOOPBACK = "00000000000000000000000001000000";
/** One socket may have closed and another opened, which the counts do not show. */
const REREAD_AFTER_MS = 400;

/** @type {{ counts: string, at: number, found: Listener[] } | undefined} */
let lastRead;

/**
 * Processes and their files go away while they are read, and a kernel may have no IPv6.
 * @template T
 * @param {() => T} read
 */
function ifPresent(read) {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** @param {string} pid */
function kinOf(pid) {
  const stat = ifPresent(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  // The name, in brackets, may hold spaces.
  const [, , parent, group] = stat?.slice(stat.lastIndexOf(")")).split(" ") ?? [];
  return { parent, group };
}

/**
 * Turborepo gives each task a group of its own, so a process's ancestors count too.
 * @type {(pid: string, group: string) => boolean}
 */
function descendsFrom(pid, group) {
  const kin = kinOf(pid);
  return kin.group === group || (Number(kin.parent) > 1 && descendsFrom(kin.parent, group));
}

/**
 * Reading a table has the kernel walk the whole machine's, which takes milliseconds. Counting its sockets does not.
 * @returns {Listener[]} Those of every process.
 */
export function listeners() {
  const [ipv4, ipv6] = ["sockstat", "sockstat6"].map(socketCount);
  const counts = `${ipv4} ${ipv6}`;
  if (counts !== lastRead?.counts || performance.now() - lastRead.at > REREAD_AFTER_MS) {
    // A kernel that keeps no counts gives 0 for both.
    const tables = ipv4 > 0 && ipv6 === 0 ? ["tcp"] : ["tcp", "tcp6"];
    lastRead = { counts, at: performance.now(), found: tables.flatMap(listenersIn) };
  }
  return lastRead.found;
}

/** @param {string} file */
function socketCount(file) {
  return Number(ifPresent(() => readFileSync(`/proc/net/${file}`, "utf8"))?.match(/^TCP6?: inuse (\d+)/m)?.[1]);
}

/**
 * @param {string} table
 * @returns {Listener[]}
 */
function listenersIn(table) {
  const rows = ifPresent(() => readFileSync(`/proc/net/${table}`, "utf8").split("\n")) ?? [];
  return rows.flatMap((row) => {
    const [, local, , state, , , , , , inode] = row.trim().split(/\s+/);
    if (state !== LISTEN_STATE) return [];
    const [address, port] = local.split(":");
    return { inode, host: address === IPV6_LOOPBACK ? "::1" : "127.0.0.1", port: parseInt(port, 16) };
  });
}

/**
 * The process of the script's that holds it, if any. The model's commands may run servers too.
 * @param {Listener} listener
 */
function holderOf({ inode }) {
  const { group } = kinOf("self");
  return readdirSync("/proc")
    .filter((pid) => /^\d+$/.test(pid) && Number(pid) !== process.pid && descendsFrom(pid, group))
    .find((pid) =>
      ifPresent(() => readdirSync(`/proc/${pid}/fd`))?.some(
        (fd) => ifPresent(() => readlinkSync(`/proc/${pid}/fd/${fd}`)) === `socket:[${inode}]`,
      ),
    );
}

/** @param {Listener} listener */
export const isOfChild = (listener) => holderOf(listener) !== undefined;

/**
 * The major version of the Next.js that holds it, which names its process after itself.
 * @param {Listener} listener
 */
export function nextVersionOf(listener) {
  const title = ifPresent(() => readFileSync(`/proc/${holderOf(listener)}/cmdline`, "utf8"));
  return Number(title?.match(/^next-server \(v(\d+)/)?.[1]) || undefined;
}
