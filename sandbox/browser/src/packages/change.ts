// Runs a command that changes a project's packages, and leaves a lock file that works on any machine.

import { writeFileSync } from "node:fs";
import { makePortable } from "./addresses.ts";
import { LOCK_FILES } from "./choose.ts";
import { environmentOf } from "./environment.ts";
import { makerOf } from "./install.ts";
import { chooseTool, localText, readLock } from "./locks.ts";
import { INSTALLING, prepareModules, signModules } from "./modules.ts";
import { expectSuccess } from "./output.ts";
import { Project } from "./project.ts";
import { capture } from "./run.ts";
import { type Contents, standIn } from "./stand-ins.ts";
import { isBerry, type Tool } from "./tools.ts";

export async function changePackages<Result>(
  project: Project,
  tool: Tool,
  run: (env: NodeJS.ProcessEnv) => Promise<Result>,
): Promise<Result> {
  const lock = await readLock(project, tool);
  const file = lock?.textFile ?? (tool.name === "npm" ? "package-lock.json" : LOCK_FILES[tool.name][0]);
  const original = project.read(file);
  const text = lock ? localText(project, tool, lock) : "";
  const maker = makerOf(tool, lock);
  if (tool.name !== "npm") prepareModules(project, maker, project.members(tool.name).keys());

  const contents: Contents = new Map(text && text !== original ? [[file, text]] : []);
  const standIns = standIn(project, tool, contents);
  let written;
  try {
    return await run({ ...environmentOf(project, tool), ...standIns.variables, [INSTALLING]: project.root });
  } finally {
    written = contents.has(file) ? standIns.read(file) : project.read(file);
    standIns.close();
    if (written && written !== text && file !== "bun.lockb")
      writeFileSync(project.path(file), makePortable(file, written, original));
    if (tool.name !== "npm") signModules(project, maker);
  }
}

/** Adds exact versions to the root's manifest, with the project's own tool, and runs no scripts. */
export async function addToProject(field: "dependencies" | "devDependencies", packages: string[]): Promise<void> {
  const project = new Project(process.cwd());
  const tool = await chooseTool(project);
  const words = addWords(project, tool, field === "devDependencies" ? "dev" : "prod");
  const added = await changePackages(project, tool, async (env) => {
    const add = (...flags: string[]) =>
      capture([...tool.command, ...words, ...flags, ...packages], { cwd: project.root, env });
    const first = await add();
    return !first.succeeded && first.output.includes("code ERESOLVE") ? add("--legacy-peer-deps") : first;
  });
  expectSuccess(added);
}

function addWords(project: Project, tool: Tool, kind: "dev" | "prod"): string[] {
  const saving = [`--save-${kind}`, "--save-exact", "--ignore-scripts"];
  // Only this flag gets npm past `devEngines`.
  if (tool.name === "npm") return ["install", ...saving, ...(project.manifest.devEngines ? ["--force"] : [])];
  if (tool.name === "pnpm") return ["add", ...saving, ...(project.has("pnpm-workspace.yaml") ? ["-w"] : [])];
  const words = ["add", "--exact", ...(kind === "dev" ? ["--dev"] : [])];
  if (isBerry(tool)) return tool.version.startsWith("2.") ? words : [...words, "--mode=skip-build"];
  return [...words, "--ignore-scripts", ...(tool.name === "yarn" ? ["--ignore-workspace-root-check"] : [])];
}
