// Which tool, at which version, keeps a project's packages.

import semver from "semver";
import { fieldsOf, packagesOf, type Project, stringOf } from "./project.ts";

export const LOCK_FILES = {
  npm: ["npm-shrinkwrap.json", "package-lock.json"],
  pnpm: ["pnpm-lock.yaml"],
  yarn: ["yarn.lock"],
  bun: ["bun.lock", "bun.lockb"],
} as const;

export type ToolName = keyof typeof LOCK_FILES;
export const TOOL_NAMES = Object.keys(LOCK_FILES) as ToolName[];

export function isToolName(name: unknown): name is ToolName {
  return TOOL_NAMES.includes(name as ToolName);
}

export function lockFileOf(project: Project, name: ToolName): string | undefined {
  return LOCK_FILES[name].find((file) => project.has(file));
}

export function pinOf({ manifest }: Project): { name: ToolName; range: string | undefined } | undefined {
  const [, name, version] = /^\^?(\w+)(?:@([^+]*))?/.exec(stringOf(manifest.packageManager)) ?? [];
  const pins = [{ name, version }, ...[manifest.devEngines?.packageManager].flat().map(fieldsOf)];
  for (const pin of pins) {
    if (!isToolName(pin.name)) continue;
    // Only a version or a range is taken, since an address would fetch the tool from somewhere else.
    const range = stringOf(pin.version).replace(/\+.*/, "");
    return { name: pin.name, range: range && semver.validRange(range) ? range : undefined };
  }
  return undefined;
}

/** The tools that could be the project's, in order of preference. There are several only if each has a lock file. */
export function candidates(project: Project): [ToolName, ...ToolName[]] {
  const pin = pinOf(project);
  if (pin) return [pin.name];
  const [first, ...others] = TOOL_NAMES.filter((name) => lockFileOf(project, name));
  if (first) return [first, ...others];
  if (project.has("pnpm-workspace.yaml")) return ["pnpm"];
  if (project.has(".yarnrc.yml")) return ["yarn"];
  // Bun reads npm's list of workspaces, and also the protocols that npm refuses.
  const ranges = [...project.members("npm").values()].flatMap((manifest) => Object.values(packagesOf(manifest)));
  return [ranges.some((range) => /^(workspace|catalog):/.test(range)) ? "bun" : "npm"];
}

export function rangeOf(project: Project, name: ToolName): string {
  const pin = pinOf(project);
  if (pin?.name === name && pin.range) return pin.range;
  if (name === "pnpm") return pnpmRange(project);
  if (name === "yarn") return yarnRange(project);
  return name === "bun" ? "1" : "*";
}

function pnpmRange(project: Project): string {
  const lock = project.read("pnpm-lock.yaml");
  const format = /^lockfileVersion: ['"]?(\d+)/m.exec(lock)?.[1];
  if (format === "5") return "7";
  if (format === "6") return "8";
  // Format 9.0 is shared by later majors, which differ in how they write checksums and patches.
  if (/^ +hash: \w{26}$|^\w+Checksum: (?!sha256-)/m.test(lock)) return "9";
  const fitting = /^---$|^patchedDependencies:\n.*: \w{64}$/m.test(lock) ? "11" : "10";
  // Even `pnpm run` refuses a project whose `engines` name another pnpm.
  const wanted = semver.validRange(stringOf(project.manifest.engines?.pnpm)) ?? "*";
  return [fitting, "9", "11", "12"].find((major) => semver.satisfies(`${major}.999.0`, wanted)) ?? fitting;
}

function yarnRange(project: Project): string {
  const lock = project.read("yarn.lock");
  const format = Number(/^__metadata:\s+version: (\d+)/m.exec(lock)?.[1]);
  if (!format) return project.has(".yarnrc.yml") && !lock.includes("yarn lockfile v1") ? "4" : "1";
  if (format <= 4) return "2";
  if (format <= 6) return "3";
  // Yarn 4.14 moved to a newer format, and stopped running install scripts by default.
  return format <= 8 ? "4.0 - 4.13" : "4";
}

/** The copy of Yarn that the project has committed. */
export function yarnPathOf(project: Project): string | undefined {
  const classic = /^"?yarn-path"? +"?([^"\r\n]+)/m.exec(project.read(".yarnrc"))?.[1];
  return [stringOf(project.settings(".yarnrc.yml").yarnPath), classic].find((file) => file && project.has(file));
}
