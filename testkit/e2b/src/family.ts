// Starts processes so that all their descendants can be found again, and nobody else's.
//
// Each carries a random number as its soft limit on file locks. Linux does not enforce that limit, shows it in /proc,
// and hands it down through fork, exec, setsid, a change of user and a cleared environment.

import { type ChildProcess, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";

export class Family {
  readonly #mark = randomInt(2 ** 32, 2 ** 47);
  readonly #children = new Set<ChildProcess>();

  spawn(command: string[], cwd: string, env: Record<string, string>) {
    const script = `ulimit -S -x ${this.#mark} && exec "$@"`;
    // Detached, so that a command which signals its own process group does not hit the stand-in.
    const child = spawn("/bin/bash", ["-c", script, "envd", ...command], {
      cwd,
      env,
      detached: true,
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#children.add(child);
    child.on("exit", () => this.#children.delete(child));
    return child;
  }

  kill(): void {
    // The youngest may not have set their mark yet.
    for (const child of this.#children) child.kill("SIGKILL");
    // A process can fork between being found and being killed, so look until nobody is left. The deadline is for one
    // that is stuck in the kernel.
    const deadline = Date.now() + 5000;
    while (Date.now() < deadline && readdirSync("/proc").filter((entry) => this.#killIfMember(entry)).length > 0);
  }

  #killIfMember(pid: string): boolean {
    if (!/^\d+$/.test(pid)) return false;
    try {
      if (!readFileSync(`/proc/${pid}/limits`, "utf8").includes(` ${this.#mark} `)) return false;
      process.kill(Number(pid), "SIGKILL");
      return !/^State:\s+Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
    } catch {
      // It ended meanwhile.
      return false;
    }
  }
}
