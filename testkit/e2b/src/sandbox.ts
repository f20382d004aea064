// A sandbox is a folder, a loopback address and a family of processes. It isolates nothing.

import { spawnSync } from "node:child_process";
import { randomInt, randomUUID } from "node:crypto";
import { chmodSync, mkdirSync, rmSync } from "node:fs";
import path from "node:path";
import { Family } from "./family.ts";
import { newId, type Template } from "./templates.ts";

export type Settings = {
  template: Template;
  metadata?: Record<string, string>;
  envVars?: Record<string, string>;
  isPublic: boolean;
  maskRequestHost?: string;
};

export class Sandbox {
  readonly id = `i${newId()}`;
  // Random, so that several stand-ins can run at once. It stays clear of 127.0.x.x, where the host's services are.
  readonly address = `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
  readonly envdToken = randomUUID();
  readonly trafficToken: string | null;
  readonly family = new Family();
  startedAt = Date.now();
  failsRenewals = false;
  readonly folder: string;
  readonly settings: Settings;
  readonly #life = new AbortController();
  readonly killed = this.#life.signal;
  #endAt = this.startedAt;
  #expiry?: NodeJS.Timeout;

  constructor(root: string, settings: Settings) {
    this.settings = settings;
    this.trafficToken = settings.isPublic ? null : randomUUID();
    this.folder = path.join(root, this.id);
    mkdirSync(this.folder, { recursive: true });
    chmodSync(this.folder, 0o755);
  }

  get endAt(): number {
    return this.#endAt;
  }

  expireAt(time: number): void {
    this.#endAt = time;
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.kill(), Math.max(0, time - Date.now()));
  }

  /** Synchronous, so that no request sees a sandbox half gone, and so that it can run as the stand-in exits. */
  kill(): void {
    this.#life.abort();
    clearTimeout(this.#expiry);
    this.family.kill();
    spawnSync("chmod", ["-R", "u+rwX", this.folder]);
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

export class Sandboxes {
  readonly #root: string;
  readonly #running = new Map<string, Sandbox>();

  constructor(root: string) {
    this.#root = root;
  }

  create(settings: Settings): Sandbox {
    const sandbox = new Sandbox(this.#root, settings);
    this.#running.set(sandbox.id, sandbox);
    sandbox.killed.addEventListener("abort", () => this.#running.delete(sandbox.id));
    return sandbox;
  }

  find(id: string): Sandbox | undefined {
    return this.#running.get(id);
  }

  all(): Sandbox[] {
    return [...this.#running.values()];
  }
}
