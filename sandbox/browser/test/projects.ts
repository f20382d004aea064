// Small projects for the tests of the tour, and the two ways to judge one.

import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import type { Report, Request } from "../src/protocol.ts";

export type Files = Record<string, string>;

process.env.CHROMIUM ||= execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const ROOT = mkdtempSync(path.join(tmpdir(), "tour-test-"));
process.once("exit", () => rmSync(ROOT, { recursive: true, force: true }));

/** Writes a project, and makes it the working directory. */
export function enterProject(files: Files): string {
  const folder = mkdtempSync(path.join(ROOT, "app-"));
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    writeFileSync(path.join(folder, name), text);
  }
  process.chdir(folder);
  return folder;
}

export function html(body: string): string {
  return `<!doctype html><html lang="en"><title>App</title>\n${body}`;
}

/** A project whose `start` script runs this code. */
export function withScript(code: string): Files {
  return { "package.json": '{"type": "module", "scripts": {"start": "node server.js"}}', "server.js": code };
}

/** A project whose server has this front page, and answers other paths by these statements or with 404. */
export function withServer(body: string, routes = ""): Files {
  return withScript(`import { createServer } from "node:http";
    createServer((request, response) => {
      const send = (status, text = "", type = "text/html") => response.writeHead(status, { "content-type": type }).end(text);
      if (request.url === "/") return send(200, ${JSON.stringify(html(body))});
      ${routes}
      send(404, "Not found");
    }).listen(process.env.PORT);`);
}

export function requestFor(files: Files): Request {
  const serving = "package.json" in files ? ({ kind: "script" } as const) : ({ kind: "files", folder: "." } as const);
  return { step: "tour", serving, expectsApp: true, pictures: "pictures" };
}

/** Runs the judge as Siesta does. */
export async function runJudge(
  files: Files,
  env: NodeJS.ProcessEnv = {},
  request = requestFor(files),
): Promise<Report> {
  const command = [path.join(import.meta.dirname, "../src/judge.ts"), JSON.stringify(request)];
  const options = { cwd: enterProject(files), env: { ...process.env, ...env } };
  const { stdout } = await promisify(execFile)(process.execPath, command, options);
  return JSON.parse(stdout.trim().split("\n").at(-1) ?? "") as Report;
}
