// Finds a package manager on disk, or fetches it from the registry.

import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import path from "node:path";
import semver from "semver";
import { readManifest } from "../npm.ts";
import { lockFileOf, pinOf, rangeOf, type ToolName, yarnPathOf } from "./choose.ts";
import { cacheFolder, npmEnvironment } from "./environment.ts";
import { ProjectFailure, RegistryDown } from "./failure.ts";
import { OWN_FOLDER } from "./modules.ts";
import { expectSuccess } from "./output.ts";
import type { Project } from "./project.ts";
import { capture } from "./run.ts";

export interface Tool {
  name: ToolName;
  version: string;
  /** The program, and the words that come before the tool's own. */
  command: [string, ...string[]];
  /** A native program does not read its files through Node. */
  isNative: boolean;
  /** Where it was fetched to, unless it is Node's npm or the project's own file. */
  folder?: string;
}

export function isBerry({ name, version }: Tool): boolean {
  return name === "yarn" && semver.major(version) >= 2;
}

export async function findTool(project: Project, name: ToolName, range = rangeOf(project, name)): Promise<Tool> {
  const yarnPath = name === "yarn" ? yarnPathOf(project) : undefined;
  if (yarnPath) return committedYarn(project.path(yarnPath));
  if (name === "npm") {
    const version = ownNpmVersion();
    if (semver.intersects(range, String(semver.major(version)))) {
      return { name, version, command: ["npm"], isNative: false };
    }
  }

  // A published app may be packed without the files that name a version.
  const packed = toolIn(project.path(OWN_FOLDER, name), name);
  const namesVersion = pinOf(project)?.name === name || lockFileOf(project, name);
  if (packed && (!namesVersion || semver.satisfies(packed.version, range))) return packed;

  const folder = cacheFolder("tools", `${name}-${process.arch}-${Buffer.from(range).toString("hex")}`);
  return toolIn(folder, name) ?? (await fetchTool(name, range, folder));
}

function ownNpmVersion(): string {
  const manifest = path.join(process.execPath, "../../lib/node_modules/npm/package.json");
  return stringVersion(manifest) ?? "11.0.0";
}

function stringVersion(manifest: string): string | undefined {
  return existsSync(manifest) ? readManifest(manifest).version : undefined;
}

async function committedYarn(file: string): Promise<Tool> {
  const env = { ...process.env, YARN_IGNORE_PATH: "1" };
  const { output } = expectSuccess(await capture([process.execPath, file, "--version"], { cwd: "/", env }));
  const version = semver.valid(/^\d+\.\d+\.\d+\S*/m.exec(output)?.[0]);
  if (!version) throw new ProjectFailure(`${file} is not a release of Yarn.`);
  return { name: "yarn", version, command: [process.execPath, file], isNative: false };
}

/** Each tool's package and its program, with a native build before the package that would only wrap it. */
function programsOf(name: ToolName): [string, string][] {
  if (name === "npm") return [["npm", "bin/npm-cli.js"]];
  if (name === "bun") return [[bunPackage(), "bin/bun"]];
  if (name === "yarn") return ["yarn", "@yarnpkg/cli-dist"].map((source) => [source, "bin/yarn.js"]);
  return [
    [`@pnpm/exe.linux-${process.arch}`, "pnpm"],
    ["pnpm", "bin/pnpm.mjs"],
    ["pnpm", "bin/pnpm.cjs"],
  ];
}

function bunPackage(): string {
  if (process.arch === "arm64") return "@oven/bun-linux-aarch64";
  return `@oven/bun-linux-x64${readFileSync("/proc/cpuinfo", "utf8").includes("avx2") ? "" : "-baseline"}`;
}

function toolIn(folder: string, name: ToolName): Tool | undefined {
  for (const [source, file] of programsOf(name)) {
    const program = path.join(folder, "node_modules", source, file);
    const version = stringVersion(path.join(folder, "node_modules", source, "package.json"));
    if (!version || !existsSync(program)) continue;
    const isNative = path.extname(file) === "";
    return { name, version, command: isNative ? [program] : [process.execPath, program], isNative, folder };
  }
  return undefined;
}

function sourceOf(name: ToolName, range: string): string {
  if (name === "bun") return bunPackage();
  if (name === "yarn" && !semver.intersects(range, "<2")) return "@yarnpkg/cli-dist";
  // As an optional dependency of `pnpm`, the native program would be skipped silently if its download failed.
  return name === "pnpm" && !semver.intersects(range, "<12") ? `@pnpm/exe.linux-${process.arch}` : name;
}

async function fetchTool(name: ToolName, range: string, folder: string): Promise<Tool> {
  mkdirSync(path.dirname(folder), { recursive: true });
  // The folder appears whole or not at all, since another sandbox may be fetching the same tool.
  const partial = mkdtempSync(`${folder}.partial-`);
  try {
    writeFileSync(path.join(partial, "package.json"), "{}");
    const words = ["install", "--prefix", partial, "--ignore-scripts", "--no-bin-links", "--no-package-lock"];
    const options = { cwd: partial, env: npmEnvironment() };
    expectSuccess(await capture(["npm", ...words, `${sourceOf(name, range)}@${range}`], options));
    if (toolIn(partial, name) && !toolIn(folder, name)) renameSync(partial, folder);
  } catch (error) {
    if (!toolIn(folder, name)) throw error;
  } finally {
    rmSync(partial, { recursive: true, force: true });
  }
  const tool = toolIn(folder, name);
  if (tool) return tool;
  if (semver.intersects(range, ">=12")) throw new RegistryDown(`the program of ${name} ${range} did not arrive`);
  throw new ProjectFailure(`${name} ${range} is too old to run here. Name a later one in \`packageManager\`.`);
}
