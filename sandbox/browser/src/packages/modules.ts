// Keeps track of which tool made node_modules, since no tool can safely build on another's.

import { existsSync, mkdirSync, readdirSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import type { Project } from "./project.ts";

export const OWN_FOLDER = "node_modules/.siesta";
/** This variable names the project whose install is running, for a command in one of its scripts. */
export const INSTALLING = "SIESTA_INSTALLING";
const MAKER = `${OWN_FOLDER}/maker`;
const INSTALLED = "node_modules/.siesta-installed";
const COMMANDS = "node_modules/.bin";
const NPM_STATE = "node_modules/.package-lock.json";

/** Packages that nobody has signed for are the template's, which npm installed from a lock file. */
export function prepareModules(project: Project, maker: string, folders: Iterable<string>): void {
  if (process.env[INSTALLING] === project.root) return;
  const previous = project.read(MAKER) || "npm";
  const isNpm = (name: string) => name.startsWith("npm");
  if (maker === "npm" ? isNpm(previous) : previous === maker && (isNpm(maker) || !project.has(NPM_STATE))) return;
  for (const folder of folders) {
    if (!project.has(`${folder}/node_modules`)) continue;
    // The folder itself stays, as it may be a mount or a link.
    for (const name of readdirSync(project.path(folder, "node_modules"))) {
      rmSync(project.path(folder, "node_modules", name), { recursive: true, force: true, maxRetries: 3 });
    }
  }
  signModules(project, maker);
}

interface NpmLock {
  packages?: Record<string, { version?: string }>;
}

function lockedIn(text: string): NpmLock["packages"] {
  try {
    return (JSON.parse(text) as NpmLock).packages;
  } catch {
    // It is for npm to say what is wrong with a lock file.
    return undefined;
  }
}

/**
 * Deletes the packages that npm is about to replace or remove. It would first move each aside, and to move one of the
 * template's is to copy all its files, which takes several times as long as the install.
 */
export function removeUnlocked(project: Project, lock: string): void {
  if (process.env[INSTALLING] === project.root) return;
  const locked = lockedIn(lock);
  if (!locked) return;
  for (const [folder, { version }] of Object.entries(lockedIn(project.read(NPM_STATE)) ?? {})) {
    if (folder.startsWith("node_modules/") && version !== locked[folder]?.version)
      rmSync(project.path(folder), { recursive: true, force: true, maxRetries: 3 });
  }
  for (const name of project.has(COMMANDS) ? readdirSync(project.path(COMMANDS)) : []) {
    if (!existsSync(project.path(COMMANDS, name))) unlinkSync(project.path(COMMANDS, name));
  }
}

/** Classic Yarn removes the signature as it installs, so it is written again afterwards. */
export function signModules(project: Project, maker: string): void {
  mkdirSync(project.path(OWN_FOLDER), { recursive: true });
  writeFileSync(project.path(MAKER), maker);
}

export function markInstalled(project: Project): void {
  mkdirSync(project.path("node_modules"), { recursive: true });
  writeFileSync(project.path(INSTALLED), `${new Date().toISOString()}\n`);
}

export function unmarkInstalled(project: Project): void {
  rmSync(project.path(INSTALLED), { force: true });
}
