// Where a visitor is sent when a server's own answer would lead nowhere.

import { existsSync, readFileSync } from "node:fs";

const CONFIGS = ["astro", "next"].flatMap((tool) => ["js", "mjs", "ts"].map((kind) => `${tool}.config.${kind}`));
const BASE = /^[^/\n]*\bbase(?:Path)?\s*:\s*["'`]\/?([\w-][\w./-]*)["'`]/m;

/**
 * Next.js writes its redirects with the address that it listens on, which means nothing to a visitor.
 * @param {string} location
 * @param {number | undefined} serversPort
 */
export function withoutLocalOrigin(location, serversPort) {
  const url = URL.parse(location);
  if (!url || !["localhost", "127.0.0.1"].includes(url.hostname) || Number(url.port) !== serversPort) return location;
  return url.pathname.replace(/^\/+/, "/") + url.search + url.hash;
}

/**
 * The front page of a site that is set up for a subfolder of another host.
 * @returns {string | undefined}
 */
export function basePath() {
  const config = CONFIGS.find((name) => existsSync(name));
  const base = config && BASE.exec(readFileSync(config, "utf8"))?.[1];
  return base && `/${base.replace(/\/$/, "")}/`;
}
