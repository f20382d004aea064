// Runs a tool, and stops it if the registry has fallen silent.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { FETCH_TIMEOUT_MS, npmEnvironment } from "./environment.ts";
import { RegistryDown } from "./failure.ts";
import { type Finished, outageIn } from "./output.ts";

const MAX_OUTPUT = 2_000_000;
const FAILED_PROBES = 3;

interface Options {
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** A tool's timeout applies to each request, so with many packages it could wait on a silent registry for an hour. */
export async function capture(command: [string, ...string[]], options: Options): Promise<Finished> {
  const done = new AbortController();
  try {
    return await Promise.race([collect(command, options, done.signal), watchRegistry(done.signal)]);
  } finally {
    done.abort();
  }
}

async function collect([program, ...words]: [string, ...string[]], options: Options, signal: AbortSignal) {
  const child = spawn(program, words, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (chunk: string) => (output = (output + chunk).slice(-MAX_OUTPUT)));
  }
  signal.addEventListener("abort", () => {
    if (child.pid && child.exitCode === null && !child.signalCode) killTree(child.pid);
    child.stdout.destroy();
    child.stderr.destroy();
  });
  const closed = new Promise((resolve) => child.on("close", resolve));
  await once(child, "exit");
  // A script may leave a process behind that holds the pipes open.
  await Promise.race([closed, sleep(2_000, undefined, { ref: false })]);
  if (child.signalCode) output += `\nThe install was ended by ${child.signalCode}.`;
  return { succeeded: child.exitCode === 0, output: stripVTControlCharacters(output) };
}

/** The tool stays in this process's group, so that whatever ends this command ends the tool too. */
function killTree(pid: number): void {
  const attempt = (step: () => void) => {
    try {
      step();
    } catch {
      // The process has ended by itself.
    }
  };
  attempt(() => {
    const children = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? [];
    for (const child of children) killTree(Number(child));
  });
  attempt(() => process.kill(pid, "SIGKILL"));
}

async function watchRegistry(signal: AbortSignal): Promise<never> {
  let failures = 0;
  for (;;) {
    await sleep(FETCH_TIMEOUT_MS, undefined, { signal });
    const ping = await collect(["npm", "ping", "--fetch-retries=0"], { cwd: "/", env: npmEnvironment() }, signal);
    const outage = outageIn(ping.output);
    failures = outage ? failures + 1 : 0;
    if (outage && failures >= FAILED_PROBES) throw new RegistryDown(outage);
  }
}
