// What an install leaves in node_modules so that the project's scripts can call their tool with no registry or cache.

import { createHash } from "node:crypto";
import { cpSync, mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import type { ToolName } from "./choose.ts";
import { OWN_FOLDER } from "./modules.ts";
import { fieldsOf, type Project, stringOf } from "./project.ts";
import { findTool, type Tool } from "./tools.ts";

/** Berry would load these into every script, or delete them as it makes node_modules. */
export const PNP_FILES = [".pnp.cjs", ".pnp.js", ".pnp.loader.mjs", ".pnp.data.json"];

const COMMANDS = new Map<string, ToolName>([
  ["pnpm", "pnpm"],
  ["pnpx", "pnpm"],
  ["yarn", "yarn"],
  ["bun", "bun"],
  ["bunx", "bun"],
]);

export function toolBehind(command: string): ToolName | undefined {
  return COMMANDS.get(command);
}

/** Any word of a script may name another, in any workspace. A copy too many costs only space. */
function toolsOfStart(project: Project, own: Tool): Set<ToolName> {
  const manifests = [...project.members(own.name).values()];
  const scripts = manifests.flatMap((manifest) => Object.entries(fieldsOf(manifest.scripts)));
  const words = new Set(["start"]);
  for (const word of words) {
    for (const [name, script] of scripts) {
      const isNamed = word.includes(":*") ? name.startsWith(word.replace(/\*.*/, "")) : name === word;
      if (!isNamed && name !== `pre${word}` && name !== `post${word}`) continue;
      for (const next of stringOf(script).split(/[\s;&|()"'`]+/)) {
        // The runner `concurrently` writes a script as `pnpm:name`.
        for (const part of /^(npm|pnpm|yarn|bun):(.+)/.exec(next)?.slice(1) ?? [next]) words.add(part);
      }
    }
  }
  // These runners call the project's tool themselves.
  if (["turbo", "nx", "lerna"].some((runner) => words.has(runner))) words.add(own.name);
  return new Set([...words].flatMap((word) => toolBehind(word) ?? []));
}

export async function packTools(project: Project, own: Tool): Promise<void> {
  const needed = toolsOfStart(project, own);
  for (const name of new Set(COMMANDS.values())) {
    const copy = project.path(OWN_FOLDER, name);
    const folder = needed.has(name) ? (await findTool(project, name)).folder : undefined;
    if (folder === copy) continue;
    rmSync(copy, { recursive: true, force: true });
    if (!folder) continue;
    cpSync(folder, `${copy}.partial`, { recursive: true, verbatimSymlinks: true });
    renameSync(`${copy}.partial`, copy);
  }
}

function berryLockFile(project: Project): string {
  return `${OWN_FOLDER}/yarn-${createHash("sha256").update(project.read("yarn.lock")).digest("hex").slice(0, 16)}.lock`;
}

/** Berry runs no script unless the lock file matches what is installed, which a stale or missing one does not. */
export function keepBerryLock(project: Project, lock: string): void {
  mkdirSync(project.path(OWN_FOLDER), { recursive: true });
  writeFileSync(project.path(berryLockFile(project)), lock);
}

/** What Berry has to see in place of the project's files, to run a script on what was installed. */
export function berryCopies(project: Project): Record<string, string> {
  const hidden = PNP_FILES.filter((file) => project.has(file));
  const copies = Object.fromEntries(hidden.map((file) => [project.path(file), project.path(OWN_FOLDER, "absent")]));
  const kept = berryLockFile(project);
  if (project.has(kept) && project.read(kept) !== project.read("yarn.lock")) {
    copies[project.path("yarn.lock")] = project.path(kept);
  }
  return copies;
}
