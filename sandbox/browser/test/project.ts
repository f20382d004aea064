// A throwaway project for the tests of the flows check and of the agent's commands.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

export const ROOT = path.join(import.meta.dirname, "..");
const CHROMIUM = process.env.CHROMIUM || execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();

export class Project {
  readonly folder = realpathSync(mkdtempSync(path.join(tmpdir(), "project-")));

  constructor(t: TestContext, files: Record<string, string>) {
    t.after(() => rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 }));
    for (const [name, content] of Object.entries(files)) this.write(name, content);
  }

  path(name: string): string {
    return path.join(this.folder, name);
  }

  write(name: string, content: string): void {
    mkdirSync(path.dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content, { mode: 0o755 });
  }

  withPlaywright(): this {
    symlinkSync(path.join(ROOT, "node_modules"), this.path("node_modules"));
    return this;
  }

  async run(program: string, words: string[], variables: NodeJS.ProcessEnv = {}, input = "") {
    const child = spawn(program, words, { cwd: this.folder, env: { ...process.env, CHROMIUM, ...variables } });
    child.stdin.on("error", () => {}).end(input);
    const [stdout, stderr] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
    return { code: child.exitCode, stdout, stderr };
  }
}
