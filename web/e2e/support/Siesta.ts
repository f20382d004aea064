import { randomUUID } from "node:crypto";
import { expect } from "@playwright/test";
import type { BranchList, InvitationCreated, ProjectCreated, ProjectList } from "@/api/generated";
import { GOOD_KEY, type ScriptedModel } from "./ScriptedModel";
import { POLL_INTERVALS, SessionApi } from "./SessionApi";
import { makeDataFolder, SiestaProcess, type Settings } from "./SiestaProcess";

export const MODEL = "compatible/scripted";

/** The real stack: `siesta up` with a data folder of its own. */
export class Siesta {
  readonly token = randomUUID();
  url = "";
  #process: SiestaProcess | undefined;

  constructor(
    private readonly dataDir: string,
    private readonly settings: Settings,
  ) {}

  async start(port: number) {
    const settings = { ...this.settings, SIESTA_TOKEN: this.token };
    this.#process = new SiestaProcess(["up", "--port", String(port), "--no-open"], this.dataDir, settings);
    const { url } = await this.#process.ready<{ url: string }>("Siesta is ready");
    this.url = new URL(url).origin;
  }

  /** Stops it, runs `meanwhile`, and starts it again at the same address. */
  async restart(meanwhile: () => Promise<void>) {
    await this.#process?.[Symbol.asyncDispose]();
    await meanwhile();
    await this.start(Number(new URL(this.url).port));
  }

  async [Symbol.asyncDispose]() {
    await this.#process?.[Symbol.asyncDispose]();
  }

  get output() {
    return this.#process?.output ?? "";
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
      idle: () =>
        expect
          .poll(() => this.call("GET", `/projects/${projectId}`), { intervals: POLL_INTERVALS })
          .toMatchObject({ busy: false }),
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
      }).toPass({ timeout: 90_000, intervals: POLL_INTERVALS });
    }
  }
}

/** Unless `settings` name outside ones, it starts a Postgres and a Temporal of its own. */
export async function withSiesta(run: (siesta: Siesta) => Promise<void>, settings: Settings = {}, port = 0) {
  await using folder = await makeDataFolder();
  await using siesta = new Siesta(folder.path, settings);
  await siesta.start(port);
  await run(siesta);
}
