// Compares the manifests with a lock file, offline, so that the same files always give the same lines.

import path from "node:path";
import semver from "semver";
import { parse, parseAllDocuments } from "yaml";
import type { Manifest } from "../npm.ts";
import { type Fields, fieldsOf, packagesOf, stringOf } from "./project.ts";

type Members = Map<string, Manifest>;

interface Locked {
  covers(folder: string, name: string, range: string): boolean;
  /** The packages that the lock file lists for a workspace, where a surplus makes it stale. */
  listed(folder: string): string[];
}

export function mismatches(file: string, lock: string, members: Members): string[] {
  let locked: Locked;
  try {
    locked = readLock(file, lock, members);
  } catch {
    return [`${file} cannot be read`];
  }
  const lines = [];
  for (const [folder, manifest] of members) {
    const where = path.join(folder, "package.json");
    const wanted = packagesOf(manifest);
    for (const [name, range] of Object.entries(wanted)) {
      if (!locked.covers(folder, name, range)) lines.push(`${where} asks for ${name}@${range}, which ${file} lacks`);
    }
    for (const name of locked.listed(folder)) {
      if (!(name in wanted) && !manifest.peerDependencies?.[name])
        lines.push(`${file} has ${name}, which ${where} does not ask for`);
    }
  }
  return lines.sort();
}

/** The requests that a Yarn lock file answers, such as `ms@^2.0.0`. */
export function yarnRequests(lock: string): Set<string> {
  const headings = lock.match(/^[^\s#].*(?=:\r?$)|(?<=^\? ).*/gm) ?? [];
  return new Set(headings.flatMap((heading) => heading.replaceAll('"', "").split(", ")));
}

function readLock(file: string, lock: string, members: Members): Locked {
  if (file.endsWith(".json")) return npmLock(fieldsOf(JSON.parse(lock.trim())));
  if (file === "pnpm-lock.yaml") return pnpmLock(lock);
  if (file === "bun.lock") {
    // The format is JSON with trailing commas.
    const workspaces = fieldsOf(fieldsOf(JSON.parse(lock.replace(/,(?=\s*[}\]])/g, ""))).workspaces);
    return byRanges((folder) => packagesOf(workspaces[folder === "." ? "" : folder]));
  }
  return /^__metadata:/m.test(lock) ? berryLock(lock) : classicLock(lock, members);
}

function byRanges(rangesIn: (folder: string) => Record<string, string>, overridden: string[] = []): Locked {
  const bare = (range?: string) => range?.replace(/^npm:/, "");
  return {
    covers: (folder, name, range) =>
      overridden.includes(name) ? name in rangesIn(folder) : bare(rangesIn(folder)[name]) === bare(range),
    listed: (folder) => Object.keys(rangesIn(folder)),
  };
}

function npmLock(lock: Fields): Locked {
  const packages = fieldsOf(lock.packages);
  const covers = (folder: string, name: string, range: string) => {
    const entry =
      packages[path.join(folder, "node_modules", name)] ??
      packages[`node_modules/${name}`] ??
      fieldsOf(lock.dependencies)[name];
    const version = semver.valid(stringOf(fieldsOf(entry).version));
    if (!entry) return false;
    return !version || range === "*" || !semver.validRange(range) || semver.satisfies(version, range);
  };
  return { covers, listed: () => [] };
}

function pnpmLock(text: string): Locked {
  // A first document, if there are two, locks pnpm itself.
  const document = parseAllDocuments(text, { schema: "failsafe", uniqueKeys: false }).at(-1);
  if (document?.errors[0]) throw document.errors[0];
  const lock = fieldsOf(document?.toJS());
  const rangesIn = (folder: string) => {
    const importer = fieldsOf(fieldsOf(lock.importers ?? { ".": lock })[folder]);
    const { specifiers, dependencies, devDependencies, optionalDependencies } = importer;
    const entries = [specifiers ?? dependencies, ...(specifiers ? [] : [devDependencies, optionalDependencies])];
    const pairs = entries.flatMap((field) => Object.entries(fieldsOf(field)));
    return Object.fromEntries(pairs.map(([name, entry]) => [name, stringOf(fieldsOf(entry).specifier ?? entry)]));
  };
  return byRanges(rangesIn, Object.keys(fieldsOf(lock.overrides)));
}

function berryLock(text: string): Locked {
  const entries = Object.values(fieldsOf(parse(text, { schema: "failsafe", uniqueKeys: false }))).map(fieldsOf);
  const workspaces = new Map(entries.map((entry) => [stringOf(entry.resolution).split("@workspace:")[1], entry]));
  return byRanges((folder) => packagesOf(workspaces.get(folder)));
}

function classicLock(text: string, members: Members): Locked {
  const requests = yarnRequests(text);
  const workspaces = [...members].filter(([folder]) => folder !== ".").map(([, { name }]) => name);
  return {
    covers: (_, name, range) => requests.has(`${name}@${range}`) || workspaces.includes(name),
    listed: () => [],
  };
}
