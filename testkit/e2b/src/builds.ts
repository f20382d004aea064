// The control plane's routes for templates. A build leaves what was asked for in `<name>.json`, with the fields of both
// its requests, and its uploads in `<name>/`.

import { randomUUID } from "node:crypto";
import { mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { Refusal, type Route, urlOf } from "./http.ts";
import { array, boolean, integer, object, optional, readBody, string } from "./schema.ts";
import { checkStep, Step } from "./steps.ts";
import type { Template, Templates } from "./templates.ts";
import type { Uploads } from "./uploads.ts";

const Order = object({
  name: string,
  tags: optional(array(string)),
  cpuCount: optional(integer(1, 8)),
  memoryMB: optional(integer(128, 8192)),
});
const Recipe = object({
  fromImage: optional(string),
  fromTemplate: optional(string),
  steps: optional(array(Step)),
  force: optional(boolean),
  startCmd: optional(string),
  readyCmd: optional(string),
});

type Build = {
  template: Template;
  order: ReturnType<typeof Order>;
  status: "waiting" | "building" | "ready" | "error";
  logEntries: { timestamp: Date; level: string; message: string; step: string }[];
  reason?: { message: string; step: string };
  /** Started by the first poll, so that every client sees "building" at least once. */
  pending?: () => Promise<void>;
};

export function buildRoutes(folder: string, templates: Templates, uploads: Uploads): Route[] {
  const builds = new Map<string, Build>();

  function find(templateID: string, buildID: string): Build {
    const build = builds.get(buildID);
    if (build?.template.id !== templateID) throw new Refusal(404, `Build '${buildID}' not found`);
    return build;
  }

  async function run(build: Build, recipe: ReturnType<typeof Recipe>): Promise<void> {
    const { template, order } = build;
    const unpacked = path.join(folder, template.name);
    let step = "base";
    const log = (message: string) => build.logEntries.push({ timestamp: new Date(), level: "info", message, step });
    try {
      await rm(unpacked, { recursive: true, force: true });
      await mkdir(unpacked, { recursive: true });
      await writeFile(`${unpacked}.json`, JSON.stringify({ ...order, ...recipe }, null, 2));
      log(`FROM ${recipe.fromImage ?? recipe.fromTemplate}`);
      if (recipe.fromImage?.split(":")[0] === "missing") throw new Error(`image '${recipe.fromImage}' not found`);
      if (recipe.fromTemplate) templates.startable(recipe.fromTemplate);
      for (const [index, each] of (recipe.steps ?? []).entries()) {
        step = String(index + 1);
        log([each.type, ...(each.args ?? [])].join(" "));
        await checkStep(each, uploads, unpacked);
      }
      template.ready = true;
      template.cpuCount = order.cpuCount ?? template.cpuCount;
      template.memoryMB = order.memoryMB ?? template.memoryMB;
      build.status = "ready";
    } catch (error) {
      build.reason = { message: (error as Error).message, step };
      build.status = "error";
    }
  }

  return [
    [
      /^POST \/v3\/templates$/,
      async (request) => {
        const order = await readBody(Order, request);
        const { cpuCount = 1, memoryMB = 0, tags = ["default"] } = order;
        if (cpuCount > 1 && cpuCount % 2 !== 0) throw new Refusal(400, "CPU count must be 1 or an even number");
        if (memoryMB % 2 !== 0) throw new Refusal(400, "Memory must be divisible by 2");
        const template = templates.register(order.name);
        const buildID = randomUUID();
        builds.set(buildID, { template, order, status: "waiting", logEntries: [] });
        const names = [template.name];
        return { status: 202, body: { templateID: template.id, buildID, names, aliases: names, tags, public: false } };
      },
    ],
    [
      /^GET \/templates\/aliases\/([^/]+)$/,
      (_, name) => ({ status: 200, body: { templateID: templates.get(name).id, public: false } }),
    ],
    [
      /^GET \/templates\/([^/]+)\/files\/([^/]+)$/,
      (request, templateID, hash) => {
        if (templates.get(templateID).id !== templateID) throw new Refusal(404, "This route takes a template's ID");
        return { status: 201, body: uploads.link(request, hash) };
      },
    ],
    [
      /^POST \/v2\/templates\/([^/]+)\/builds\/([^/]+)$/,
      async (request, templateID, buildID) => {
        const recipe = await readBody(Recipe, request);
        const build = find(templateID, buildID);
        if (build.status !== "waiting") throw new Refusal(400, "build is not in waiting state");
        if (!recipe.fromImage === !recipe.fromTemplate) throw new Refusal(400, "Give either fromImage or fromTemplate");
        build.status = "building";
        build.pending = () => run(build, recipe);
        return { status: 202 };
      },
    ],
    [
      /^GET \/templates\/([^/]+)\/builds\/([^/]+)\/status$/,
      async (request, templateID, buildID) => {
        const build = find(templateID, buildID);
        const offset = integer(0)(Number(urlOf(request).searchParams.get("logsOffset")), "logsOffset");
        const { status, reason, pending } = build;
        const logEntries = build.logEntries.slice(offset, offset + 100);
        build.pending = undefined;
        await pending?.();
        return { status: 200, body: { templateID, buildID, status, logs: [], logEntries, reason } };
      },
    ],
  ];
}
