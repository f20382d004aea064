// Runs the project's `e2e` script once, and ends whatever it leaves running.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { dataFolder } from "../serve/mod.ts";
import { killFamily } from "../serve/processes.ts";
import { TIMED_OUT, within } from "../time.ts";

const MAX_OUTPUT_LENGTH = 16_000;
const LOOPBACK = "localhost,127.0.0.1,::1";

export interface Exit {
  status: "passed" | "failed" | "killed" | "timed out";
  output: string;
}

export async function runScript(flags: string[], variables: NodeJS.ProcessEnv, timeoutMs: number): Promise<Exit> {
  const child = spawn("npm", ["run", "--silent", "--script-shell=/bin/sh", "e2e", "--", ...flags], {
    // Node warns of NO_COLOR in every process for which Playwright has set FORCE_COLOR.
    env: {
      ...process.env,
      NO_COLOR: undefined,
      NO_PROXY: LOOPBACK,
      no_proxy: LOOPBACK,
      DATA_DIR: dataFolder(),
      ...variables,
    },
    stdio: ["ignore", "pipe", "pipe"],
    detached: true,
  });
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => (output = (output + text).slice(-MAX_OUTPUT_LENGTH)));
  }
  const closed = new Promise((resolve) => child.once("close", resolve));
  const kill = () => child.pid && killFamily(child.pid);
  process.once("exit", kill);
  const exit = await within(timeoutMs, once(child, "exit"));
  kill();
  process.off("exit", kill);
  await within(2_000, closed);

  if (exit === TIMED_OUT) return { status: "timed out", output };
  // A shell reports a command that got SIGKILL as 137.
  if (exit[1] === "SIGKILL" || exit[0] === 137) return { status: "killed", output };
  return { status: exit[0] === 0 ? "passed" : "failed", output };
}
