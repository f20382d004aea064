import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { chmod, mkdtempDisposable, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { siestaBinary } from "./binaries";

export type Settings = Record<string, string>;

/** A first start may have programs and the template to install. */
export const START_TIMEOUT_MS = 600_000;

// Named one by one, so that no model key or address of the developer's reaches the server.
const PASSED_THROUGH =
  /^(PATH|HOME|TMPDIR|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|npm_config_registry|SIESTA_(WEB_DIR|CHROMIUM))$/i;

export const inheritedSettings = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_THROUGH.test(name)));

/** It is removed when disposed of. */
export async function makeDataFolder() {
  const folder = await mkdtempDisposable(join(tmpdir(), "siesta-e2e-"));
  await chmod(folder.path, 0o755);
  return folder;
}

/** One of the commands that run until Ctrl-C. */
export class SiestaProcess {
  output = "";
  readonly #dataDir: string;
  readonly #child: ChildProcess;
  readonly #exited: Promise<unknown>;

  constructor(command: string[], dataDir: string, settings: Settings) {
    this.#dataDir = dataDir;
    this.#child = spawn(siestaBinary(), [...command, "--data-dir", dataDir], {
      env: { ...inheritedSettings(), ...settings },
      stdio: ["ignore", "pipe", "pipe"],
    });
    for (const stream of [this.#child.stdout, this.#child.stderr])
      stream?.on("data", (chunk: Buffer) => (this.output += chunk.toString()));
    this.#exited = once(this.#child, "exit").catch((error: Error) => (this.output += error.message));
  }

  /** Waits until it prints `greeting`, and returns the addresses that it has published by then. */
  async ready<Addresses>(greeting: string): Promise<Addresses> {
    await new Promise<void>((resolve, reject) => {
      this.#child.stdout?.on("data", () => this.output.includes(greeting) && resolve());
      this.#child.on("close", () => reject(new Error(`siesta ended at once:\n${this.output}`)));
      this.#child.on("error", reject);
    });
    return JSON.parse(await readFile(join(this.#dataDir, "server.json"), "utf8")) as Addresses;
  }

  async [Symbol.asyncDispose]() {
    this.#child.kill("SIGINT");
    await this.#exited;
  }
}
