// A project's lock file as text, and as a tool should see it here.

import { copyFileSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import semver from "semver";
import { localize, spellOutForBun } from "./addresses.ts";
import { candidates, lockFileOf, rangeOf, type ToolName } from "./choose.ts";
import { environmentOf, PUBLIC_REGISTRY, REGISTRY } from "./environment.ts";
import { mismatches } from "./mismatches.ts";
import { fieldsOf, type Project } from "./project.ts";
import { capture } from "./run.ts";
import { findTool, type Tool } from "./tools.ts";

export interface Lock {
  /** The project's file. */
  file: string;
  /** The file that `text` would be, which differs only for Bun's binary format. */
  textFile: string;
  /** It is empty for a binary lock file that is used as it is. */
  text: string;
}

export async function readLock(project: Project, tool: Tool): Promise<Lock | undefined> {
  const file = lockFileOf(project, tool.name);
  if (!file) return undefined;
  if (file !== "bun.lockb") return { file, textFile: file, text: project.read(file) };
  if (!needsConversion(project) || semver.lt(tool.version, "1.2.0")) return { file, textFile: file, text: "" };
  return { file, textFile: "bun.lock", text: await binaryLockAsText(project, tool) };
}

/** Bun's binary lock file holds the whole address of every package, and cannot be edited. */
function needsConversion(project: Project): boolean {
  if (lockFileOf(project, "bun") !== "bun.lockb") return false;
  const addresses = project.read("bun.lockb").match(/https?:\/\/(?:(?!https?:)[!-~])+?\/-\//g) ?? [];
  return REGISTRY !== PUBLIC_REGISTRY || addresses.some((address) => !address.startsWith(REGISTRY));
}

/** A Bun from before the text format gives way to a later one if that format is needed. */
function findBun(project: Project): Promise<Tool> {
  const range = rangeOf(project, "bun");
  return findTool(project, "bun", needsConversion(project) && !semver.intersects(range, ">=1.2") ? "1" : range);
}

/** Bun converts it in a folder that has no other file of the project's but its manifests. It is empty if that fails. */
async function binaryLockAsText(project: Project, bun: Tool): Promise<string> {
  const folder = mkdtempSync(path.join(tmpdir(), "packages-"));
  try {
    copyFileSync(project.path("bun.lockb"), path.join(folder, "bun.lockb"));
    for (const member of project.members("bun").keys()) {
      mkdirSync(path.join(folder, member), { recursive: true });
      copyFileSync(project.path(member, "package.json"), path.join(folder, member, "package.json"));
    }
    if (project.has("patches")) cpSync(project.path("patches"), path.join(folder, "patches"), { recursive: true });
    const words = ["install", "--save-text-lockfile", "--lockfile-only", "--ignore-scripts"];
    await capture([...bun.command, ...words], { cwd: folder, env: environmentOf(project, bun) });
    return readFileSync(path.join(folder, "bun.lock"), "utf8");
  } catch (error) {
    if (fieldsOf(error).code === "ENOENT") return "";
    throw error;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function mismatchesOf(project: Project, name: ToolName): Promise<string[]> {
  const file = lockFileOf(project, name);
  if (!file) return [];
  if (file !== "bun.lockb") return mismatches(file, project.read(file), project.members(name));
  // Given its binary lock file, Bun prints it in classic Yarn's format.
  const bun = await findTool(project, "bun");
  const printed = await capture([...bun.command, "./bun.lockb"], {
    cwd: project.root,
    env: environmentOf(project, bun),
  });
  return mismatches(file, printed.succeeded ? printed.output : "", project.members(name));
}

/** Of several lock files the first that matches is the one in use, or else the closest. */
export async function chooseTool(project: Project): Promise<Tool> {
  const names = candidates(project);
  let best = { name: names[0], count: Infinity };
  for (const name of names.length > 1 ? names : []) {
    const lines = await mismatchesOf(project, name);
    const count = lines[0]?.endsWith("cannot be read") ? Infinity : lines.length;
    if (count < best.count) best = { name, count };
    if (count === 0) break;
  }
  return best.name === "bun" ? findBun(project) : findTool(project, best.name);
}

export function localText(project: Project, tool: Tool, { textFile, text }: Lock): string {
  const inNpmrc =
    `${project.read(".npmrc")}\n${project.read(".yarnrc")}`.match(/(?<=^"?)@[^:\s]+(?=:registry)/gm) ?? [];
  const inYarnrc = Object.keys(fieldsOf(project.settings(".yarnrc.yml").npmScopes)).map((scope) => `@${scope}`);
  const local = localize(textFile, text, [...inNpmrc, ...inYarnrc]);
  return tool.name === "bun" && semver.lt(tool.version, "1.5.0") ? spellOutForBun(local) : local;
}
