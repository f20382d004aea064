// `pnpm`, `pnpx`, `yarn`, `bun` and `bunx`: runs the project's version of the tool that the first argument names.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { constants } from "node:os";
import path from "node:path";
import { messageOf } from "../text.ts";
import { changePackages } from "./change.ts";
import { LOCK_FILES, pinOf } from "./choose.ts";
import { environmentOf } from "./environment.ts";
import { exitCodeOf } from "./failure.ts";
import { OWN_FOLDER } from "./modules.ts";
import { Project } from "./project.ts";
import { berryCopies, toolBehind } from "./run-time.ts";
import { redirectVariables } from "./stand-ins.ts";
import { recoverSwap } from "./swap.ts";
import { findTool, isBerry, type Tool } from "./tools.ts";

const ROOT_FILES = [...Object.values(LOCK_FILES).flat(), "pnpm-workspace.yaml", OWN_FOLDER];
const FIRST_WORDS: Record<string, string[]> = { pnpx: ["dlx"], bunx: ["x"] };
const CHANGING =
  /^(install|i|ci|add|a|remove|rm|uninstall|un|update|up|upgrade|dedupe|import|link|unlink|patch-commit)$/;
const TAKES_VALUE = /^(--filter|-F|--dir|-C|--cwd|--registry|--reporter|--loglevel|workspace)$/;

function projectAround(start: string): Project {
  let nearest: string | undefined;
  for (let folder = start; folder !== path.dirname(folder); folder = path.dirname(folder)) {
    if (ROOT_FILES.some((name) => existsSync(path.join(folder, name)))) return new Project(folder);
    if (!existsSync(path.join(folder, "package.json"))) continue;
    const project = new Project(folder);
    if (pinOf(project) || project.manifest.workspaces) return project;
    nearest ??= folder;
  }
  return new Project(nearest ?? start);
}

function changesPackages(tool: Tool, words: string[]): boolean {
  if (words.some((word) => /^(-v|--version|-h|--help|-g|--global)$/.test(word))) return false;
  const verb = words.find(
    (word, index) => !word.startsWith("-") && !TAKES_VALUE.test(word) && !TAKES_VALUE.test(words[index - 1] ?? ""),
  );
  return verb === undefined ? tool.name === "yarn" : CHANGING.test(verb);
}

async function main(command: string, given: string[]): Promise<number> {
  const name = toolBehind(command);
  if (!name) throw new Error(`${command} is not a package manager.`);
  const words = [...(FIRST_WORDS[command] ?? []), ...given];
  const project = projectAround(process.cwd());
  const tool = await findTool(project, name);
  const [program, ...leading] = tool.command;

  if (changesPackages(tool, words) && project.has("package.json")) {
    recoverSwap(project.root);
    return changePackages(project, tool, async (env) => {
      const child = spawn(program, [...leading, ...words], { env, stdio: "inherit" });
      for (const signal of ["SIGINT", "SIGTERM"] as const) process.on(signal, () => child.kill(signal));
      await once(child, "exit");
      return child.signalCode ? 128 + constants.signals[child.signalCode] : (child.exitCode ?? 1);
    });
  }
  const copies = isBerry(tool) ? berryCopies(project) : {};
  const redirects = Object.keys(copies).length > 0 ? redirectVariables(tool, copies) : {};
  // The tool takes this process's place, so that a server gets its signals and no second Node stays in memory.
  process.execve?.(program, [program, ...leading, ...words], { ...environmentOf(project, tool), ...redirects });
  throw new Error(`${program} could not be started.`);
}

try {
  process.exitCode = await main(process.argv[2] ?? "", process.argv.slice(3));
} catch (error) {
  console.error(messageOf(error));
  process.exitCode = exitCodeOf(error);
}
