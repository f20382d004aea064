import { spawn, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmod, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect } from "@playwright/test";
import type { BranchList, InvitationCreated, ProjectCreated, ProjectList } from "@/api/generated";
import { siestaBinary } from "./binaries";
import { GOOD_KEY, type ScriptedModel } from "./ScriptedModel";
import { SessionApi } from "./SessionApi";

export const MODEL = "compatible/scripted";
/** A first start may have programs and the template to install. */
export const START_TIMEOUT_MS = 600_000;

// Named one by one, so that no model key or address of the developer's reaches the server.
const PASSED_THROUGH =
  /^(PATH|HOME|TMPDIR|XDG_CACHE_HOME|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|npm_config_registry|SIESTA_(WEB_DIR|CHROMIUM))$/i;

/** The real stack: `siesta up` with a data folder of its own. */
export class Siesta {
  readonly token = randomUUID();
  url = "";
  #dataDir = "";
  #output = "";
  #process: ChildProcess | undefined;

  constructor(readonly settings: Record<string, string>) {}

  async start(port = 0) {
    this.#dataDir = await mkdtemp(join(tmpdir(), "siesta-e2e-"));
    await chmod(this.#dataDir, 0o755);
    await this.#launch(String(port));
  }

  /** Stops it, runs `meanwhile`, and starts it again at the same address. */
  async restart(meanwhile: () => Promise<void>) {
    await this.#interrupt();
    await meanwhile();
    await this.#launch(new URL(this.url).port);
  }

  async #launch(port: string) {
    const inherited = Object.entries(process.env).filter(([name]) => PASSED_THROUGH.test(name));
    const child = spawn(siestaBinary(), ["up", "--port", port, "--data-dir", this.#dataDir, "--no-open"], {
      env: { ...Object.fromEntries(inherited), ...this.settings, SIESTA_TOKEN: this.token },
      stdio: ["ignore", "pipe", "pipe"],
    });
    for (const stream of [child.stdout, child.stderr])
      stream.on("data", (chunk: Buffer) => (this.#output += chunk.toString()));
    await once(child, "spawn");
    this.#process = child;

    const readUrl = () =>
      readFile(join(this.#dataDir, "server.json"), "utf8").then((text) => (JSON.parse(text) as { url: string }).url);
    await expect(async () => {
      if (this.#running) this.url = new URL(await readUrl()).origin;
    }).toPass({ timeout: START_TIMEOUT_MS, intervals: [200] });
    if (!this.#running) throw new Error(`siesta up ended at once:\n${this.#output}`);
  }

  async #interrupt() {
    if (!this.#process || !this.#running) return;
    this.#process.kill("SIGINT");
    await once(this.#process, "exit");
  }

  async stop() {
    await this.#interrupt();
    if (this.#dataDir) await rm(this.#dataDir, { recursive: true, force: true });
  }

  get output() {
    return this.#output;
  }

  /** Where a browser finds it. */
  get publicUrl() {
    return this.settings.SIESTA_PUBLIC_URL ?? this.url;
  }

  get signInLink() {
    return `${this.publicUrl}/signin?token=${this.token}`;
  }

  async invitationLink() {
    const { code } = await this.call<InvitationCreated>("POST", "/admin/invitations", {});
    return `${this.publicUrl}/join#${code}`;
  }

  async call<Reply>(method: string, path: string, body?: object): Promise<Reply> {
    return JSON.parse((await this.text(method, path, body)) || "null") as Reply;
  }

  async text(method: string, path: string, body?: object): Promise<string> {
    const headers = { Authorization: `Bearer ${this.token}`, ...(body && { "Content-Type": "application/json" }) };
    const response = await fetch(`${this.url}/api${path}`, {
      method,
      headers,
      ...(body && { body: JSON.stringify(body) }),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return text;
  }

  connect(model: ScriptedModel) {
    return this.call("POST", "/models", { model: MODEL, url: model.url, key: GOOD_KEY });
  }

  async createProject(name?: string) {
    return this.#project(await this.call<ProjectCreated>("POST", "/projects", { name }));
  }

  /** The one that the page made. */
  async onlyProject() {
    const [project] = (await this.call<ProjectList>("GET", "/projects")).projects;
    if (!project) throw new Error("There is no project.");
    return this.#project(project);
  }

  #project({ projectId, sessionId }: ProjectCreated) {
    return {
      projectId,
      sessionId,
      session: new SessionApi(this, sessionId),
      /** The first, then its branches. */
      sessions: () => this.#sessionsOf(projectId),
      url: `${this.publicUrl}/projects/${projectId}`,
      send: (message: string) => this.call("POST", `/sessions/${sessionId}/turns`, { message }),
      /** Resolves once it has no open job. */
      idle: () => expect.poll(() => this.call("GET", `/projects/${projectId}`)).toMatchObject({ busy: false }),
    };
  }

  async #sessionsOf(projectId: string) {
    const { sessions } = await this.call<BranchList>("GET", `/projects/${projectId}/sessions`);
    return sessions.map(({ sessionId }) => new SessionApi(this, sessionId));
  }

  async deleteProjects() {
    const { projects } = await this.call<ProjectList>("GET", "/projects");
    for (const { projectId } of projects) {
      await expect(async () => {
        for (const { id } of await this.#sessionsOf(projectId)) await this.call("POST", `/sessions/${id}/cancel`, {});
        await this.call("DELETE", `/projects/${projectId}`);
      }).toPass({ timeout: 90_000 });
    }
  }

  get #running() {
    return this.#process?.exitCode === null && this.#process.signalCode === null;
  }
}

export async function withSiesta(
  run: (siesta: Siesta) => Promise<void>,
  settings: Record<string, string> = {},
  port = 0,
) {
  const siesta = new Siesta(settings);
  try {
    await siesta.start(port);
    await run(siesta);
  } finally {
    await siesta.stop();
  }
}
