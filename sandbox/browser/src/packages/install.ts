// Installs a project's packages with its own tool, and leaves its files as they are.

import path from "node:path";
import { LOCK_FILES } from "./choose.ts";
import { environmentOf, npmEnvironment } from "./environment.ts";
import { ProjectFailure } from "./failure.ts";
import * as installers from "./installers.ts";
import { chooseTool, localText, type Lock, mismatchesOf, readLock } from "./locks.ts";
import { INSTALLING, markInstalled, prepareModules, removeUnlocked, signModules, unmarkInstalled } from "./modules.ts";
import { expectSuccess } from "./output.ts";
import { packagesOf, type Project } from "./project.ts";
import { capture } from "./run.ts";
import { keepBerryLock, packTools, PNP_FILES } from "./run-time.ts";
import { type Contents, standIn } from "./stand-ins.ts";
import { isBerry, type Tool } from "./tools.ts";

const INSTALL_HOOKS = ["preinstall", "install", "postinstall", "prepare"];

export interface Installed {
  /** The tool that did it, unless there was nothing to install. */
  tool?: Tool;
  stale?: { file: string; mismatches: string[] };
}

export function makerOf(tool: Tool, lock: Lock | undefined): string {
  // With no lock file npm would take the template's packages for one, and find that they conflict.
  if (tool.name === "npm") return lock ? "npm" : "npm with no lock file";
  return isBerry(tool) ? "berry" : tool.name;
}

export async function install(project: Project): Promise<Installed> {
  unmarkInstalled(project);
  const installed = isPlainPages(project) ? await runHooks(project) : await installWithTool(project);
  markInstalled(project);
  return installed;
}

function isPlainPages(project: Project): boolean {
  const { scripts, workspaces, peerDependencies } = project.manifest;
  const packages = { ...packagesOf(project.manifest), ...peerDependencies };
  const hasWorkspaces = Boolean(workspaces) || project.has("pnpm-workspace.yaml");
  return Object.keys(packages).length === 0 && !hasWorkspaces && !scripts?.dev && !scripts?.start;
}

/** An install would remove the template's packages, which serve a project that has none of its own. */
async function runHooks(project: Project): Promise<Installed> {
  for (const hook of INSTALL_HOOKS.filter((name) => project.manifest.scripts?.[name])) {
    const options = { cwd: project.root, env: npmEnvironment() };
    expectSuccess(await capture(["npm", "run", "--ignore-scripts", "--force", hook], options));
  }
  return {};
}

async function installWithTool(project: Project): Promise<Installed> {
  const tool = await chooseTool(project);
  const lock = await readLock(project, tool);
  const lockFile = lock?.textFile ?? LOCK_FILES[tool.name][0];
  const text = lock && localText(project, tool, lock);
  const maker = makerOf(tool, lock);
  prepareModules(project, maker, project.members(tool.name).keys());
  if (tool.name === "npm" && text) removeUnlocked(project, text);

  const contents = settingsToShow(project, tool);
  // Only npm and Bun can be told to read a lock file without writing it.
  const writesLock = tool.name === "pnpm" || tool.name === "yarn";
  if (writesLock || (text && text !== project.read(lockFile))) contents.set(lockFile, text);
  const standIns = standIn(project, tool, contents);
  const env: NodeJS.ProcessEnv = { ...environmentOf(project, tool), ...standIns.variables, [INSTALLING]: project.root };
  // Under this setting pnpm would leave dev packages out.
  if (tool.name === "pnpm" && env.NODE_ENV === "production") delete env.NODE_ENV;
  let outcome;
  try {
    outcome = await installerOf(tool)({
      lock: text,
      lockNow: () => standIns.read(lockFile),
      run: (...words) => capture([...tool.command, ...words], { cwd: project.root, env }),
    });
    if (isBerry(tool)) keepBerryLock(project, standIns.read(lockFile));
  } catch (error) {
    throw isBerry(tool) ? withRefusedHosts(error, project, text ?? "") : error;
  } finally {
    standIns.close();
    signModules(project, maker);
  }
  await packTools(project, tool);

  // A binary lock file was brought up to date as it was converted, so Bun could not tell.
  if (!lock || (outcome === "matched" && lock.file === lock.textFile)) return { tool };
  const mismatches = await mismatchesOf(project, tool.name);
  if (outcome === "matched" && mismatches.length === 0) return { tool };
  if (mismatches.length === 0) mismatches.push(`${lock.file} differs in indirect packages, overrides or settings`);
  return { tool, stale: { file: lock.file, mismatches } };
}

/** Berry does not say which address a proxy refused, and the owner has to know which host to approve. */
function withRefusedHosts(error: unknown, project: Project, lock: string): unknown {
  if (!(error instanceof ProjectFailure) || !/RequestError.*403/.test(error.message)) return error;
  const ranges = [...project.members("yarn").values()].flatMap((manifest) => Object.values(packagesOf(manifest)));
  const scopes = JSON.stringify(project.settings(".yarnrc.yml").npmScopes ?? {});
  const sources = [...ranges, scopes, ...(lock.match(/^ +resolution: .*/gm) ?? [])].join("\n");
  const hosts = new Set(sources.match(/https?:\/\/[\w.-]+/g));
  if (hosts.size === 0) return error;
  return new ProjectFailure(`${error.message}\nThe project has packages from ${[...hosts].join(", ")}`);
}

function installerOf(tool: Tool) {
  if (tool.name === "npm") return installers.installWithNpm;
  if (tool.name === "pnpm") return installers.installWithPnpm;
  if (tool.name === "bun") return installers.installWithBun;
  return isBerry(tool) ? installers.installWithBerry : installers.installWithClassicYarn;
}

/** The files that a tool would tidy or add to, and manifests without the demands that no setting turns off. */
function settingsToShow(project: Project, tool: Tool): Contents {
  const contents: Contents = new Map();
  const protect = (name: string) => contents.set(name, project.has(name) ? project.read(name) : undefined);
  if (isBerry(tool)) {
    protect(".yarnrc.yml");
    for (const file of PNP_FILES) contents.set(file, undefined);
  } else if (tool.name === "yarn") {
    protect("yarn-error.log");
    // These flags would keep a stale lock file from being installed, or from being noticed.
    contents.set(".yarnrc", project.read(".yarnrc").replace(/^"?--.*(frozen|pure)-lockfile.*/gm, ""));
  }
  if (tool.name === "pnpm") protect("pnpm-workspace.yaml");
  if (tool.isNative) return contents;
  for (const [folder, manifest] of project.members(tool.name)) {
    const file = path.join(folder, "package.json");
    if (tool.name !== "npm") protect(file);
    if (!manifest.devEngines && !manifest.engines?.pnpm) continue;
    const engines = { ...manifest.engines, pnpm: undefined };
    contents.set(file, JSON.stringify({ ...manifest, engines, devEngines: undefined }));
  }
  return contents;
}
