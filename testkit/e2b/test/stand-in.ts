// Runs the stand-in as its users do, and gives the options that keep E2B's SDK on it.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Sandbox, type SandboxOpts } from "e2b";

export async function startStandIn() {
  const folder = mkdtempSync(path.join(tmpdir(), "e2b-stand-in-"));
  const root = path.join(folder, "root");
  const templates = path.join(folder, "templates");
  mkdirSync(path.join(templates, "base/bin"), { recursive: true });
  writeFileSync(path.join(templates, "base/bin/greet"), "#!/bin/sh\necho hello\n", { mode: 0o755 });

  const apiKey = "e2b_0123";
  const main = path.join(import.meta.dirname, "../src/main.ts");
  const child = spawn(process.execPath, [main, "--key", apiKey, "--root", root, "--templates", templates], {
    env: { PATH: process.env.PATH, HOST_ONLY: "leaked" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const stop = (signal: NodeJS.Signals) => (child.kill(signal), exited);
  after(async () => {
    await stop("SIGTERM");
    rmSync(folder, { recursive: true });
  });

  const { value: line } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
  const url = /^E2B stand-in at (http:\/\/127\.0\.0\.1:\d+)$/.exec(String(line))?.[1];
  assert.ok(url);
  // Every address is given, so that neither the environment nor a default can send the SDK elsewhere.
  const options = { apiKey, apiUrl: url, sandboxUrl: url, domain: "localhost", debug: false, retries: 0 };
  return {
    folder,
    root,
    url,
    options,
    stop,
    create: (more?: SandboxOpts) => Sandbox.create({ ...more, ...options }),
    /** For requests that the SDK would not send. */
    call: (method: string, route: string, body?: unknown, headers?: Record<string, string>) =>
      fetch(url + route, {
        method,
        headers: { "x-api-key": apiKey, "content-type": "application/json", ...headers },
        body: JSON.stringify(body),
      }),
  };
}

export function isAlive(pid: number): boolean {
  try {
    return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

export async function until(condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 10_000;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `Never came true: ${String(condition)}`);
    await setTimeout(10);
  }
}
