// Shows a tool other contents for some of the project's files, and keeps what it writes to them from the project.

import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Project } from "./project.ts";
import type { Redirects } from "./redirect.ts";
import { swap } from "./swap.ts";
import { isBerry, type Tool } from "./tools.ts";

/** Contents by file name, with `undefined` for a file that is absent. */
export type Contents = Map<string, string | undefined>;

export interface StandIns {
  /** What the tool needs in its environment. */
  variables: NodeJS.ProcessEnv;
  /** What the tool now sees in the file. */
  read(name: string): string;
  close(): void;
}

export function standIn(project: Project, tool: Tool, contents: Contents): StandIns {
  if (tool.isNative) return { variables: {}, read: (name) => project.read(name), close: swap(project, contents) };
  const folder = mkdtempSync(path.join(tmpdir(), "packages-"));
  const copyOf = (name: string) => path.join(folder, encodeURIComponent(name));
  const copies: Redirects["copies"] = {};
  for (const [name, content] of contents) {
    copies[project.path(name)] = copyOf(name);
    if (content !== undefined) writeFileSync(copyOf(name), content);
  }
  return {
    variables: contents.size > 0 ? redirectVariables(tool, copies) : {},
    read: (name) => (existsSync(copyOf(name)) ? readFileSync(copyOf(name), "utf8") : ""),
    close: () => rmSync(folder, { recursive: true, force: true }),
  };
}

export function redirectVariables(tool: Tool, copies: Redirects["copies"]): NodeJS.ProcessEnv {
  const nodeOptions = process.env.NODE_OPTIONS ?? "";
  const program = isBerry(tool) ? tool.command[1] : undefined;
  return {
    SIESTA_REDIRECTS: JSON.stringify({ copies, nodeOptions, program } satisfies Redirects),
    NODE_OPTIONS: `${nodeOptions} --require ${JSON.stringify(path.join(import.meta.dirname, "redirect.ts"))}`,
  };
}
