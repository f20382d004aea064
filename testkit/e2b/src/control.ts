// The control plane's routes for sandboxes, with the limits of E2B's smallest plan.

import { ENVD_VERSION } from "./envd.ts";
import { Refusal, type Reply, type Route, urlOf } from "./http.ts";
import { Idempotency } from "./idempotency.ts";
import { page } from "./listing.ts";
import type { Sandbox, Sandboxes } from "./sandbox.ts";
import { boolean, integer, object, optional, readBody, string, stringMap } from "./schema.ts";
import type { Templates } from "./templates.ts";

const DEFAULT_SECONDS = 300;
const MAX_HOURS = 1;
const MAX_RUNNING = 20;

const NewSandbox = object({
  templateID: string,
  timeout: optional(integer(0)),
  metadata: optional(stringMap),
  envVars: optional(stringMap),
  network: optional(object({ allowPublicTraffic: optional(boolean), maskRequestHost: optional(string) })),
});

function checked(seconds = DEFAULT_SECONDS): number {
  if (seconds > MAX_HOURS * 3600) throw new Refusal(400, `Timeout cannot be greater than ${MAX_HOURS} hours`);
  return seconds;
}

/** No extension carries a sandbox past the plan's lifetime, and nothing says so when it is cut short. */
function deadline(sandbox: Sandbox, seconds: number): number {
  return Math.min(Date.now() + seconds * 1000, sandbox.startedAt + MAX_HOURS * 3_600_000);
}

function identity({ id, settings: { template } }: Sandbox) {
  return { sandboxID: id, templateID: template.id, alias: template.name, clientID: "local", envdVersion: ENVD_VERSION };
}

function access(sandbox: Sandbox) {
  return {
    ...identity(sandbox),
    envdAccessToken: sandbox.envdToken,
    trafficAccessToken: sandbox.trafficToken,
    // With no domain, a client would make up hosts under E2B's own.
    domain: "localhost",
  };
}

function summary(sandbox: Sandbox) {
  const { template, metadata } = sandbox.settings;
  return {
    ...identity(sandbox),
    startedAt: new Date(sandbox.startedAt),
    endAt: new Date(sandbox.endAt),
    cpuCount: template.cpuCount,
    memoryMB: template.memoryMB,
    diskSizeMB: 10_240,
    metadata,
    state: "running",
  };
}

export function controlRoutes(sandboxes: Sandboxes, templates: Templates, pageSize: number): Route[] {
  const idempotency = new Idempotency();

  function running(id: string): Sandbox {
    const sandbox = sandboxes.find(id);
    if (!sandbox) throw new Refusal(404, `sandbox "${id}" doesn't exist or you don't have access to it`);
    return sandbox;
  }

  function create({ templateID, timeout, metadata, envVars, network }: ReturnType<typeof NewSandbox>): Reply {
    const template = templates.startable(templateID);
    const seconds = checked(timeout);
    if (sandboxes.all().length >= MAX_RUNNING) {
      throw new Refusal(429, `you have reached the maximum number of concurrent E2B sandboxes (${MAX_RUNNING})`);
    }
    const isPublic = network?.allowPublicTraffic ?? true;
    const sandbox = sandboxes.create({
      template,
      metadata,
      envVars,
      isPublic,
      maskRequestHost: network?.maskRequestHost,
    });
    sandbox.expireAt(deadline(sandbox, seconds));
    return { status: 201, body: access(sandbox) };
  }

  return [
    [
      /^POST \/v2\/sandboxes$/,
      async (request) => {
        const body = await readBody(NewSandbox, request);
        return idempotency.once(request, body, () => create(body));
      },
    ],
    [
      /^GET \/v2\/sandboxes$/,
      (request) => {
        const { items, nextToken } = page(sandboxes.all(), urlOf(request).searchParams, pageSize);
        return {
          status: 200,
          body: items.map(summary),
          headers: nextToken ? { "x-next-token": nextToken } : undefined,
        };
      },
    ],
    [/^GET \/sandboxes\/([^/]+)$/, (_, id) => ({ status: 200, body: summary(running(id)) })],
    [
      /^POST \/v2\/sandboxes\/([^/]+)\/connect$/,
      async (request, id) => {
        const seconds = checked((await readBody(object({ timeout: optional(integer(0)) }), request)).timeout);
        const sandbox = running(id);
        sandbox.expireAt(Math.max(sandbox.endAt, deadline(sandbox, seconds)));
        return { status: 200, body: access(sandbox) };
      },
    ],
    [
      /^POST \/sandboxes\/([^/]+)\/timeout$/,
      async (request, id) => {
        const { timeout } = await readBody(object({ timeout: integer(0) }), request);
        const sandbox = running(id);
        if (sandbox.failsRenewals) throw new Refusal(500, "Error setting sandbox timeout");
        sandbox.expireAt(deadline(sandbox, timeout));
        return { status: 204 };
      },
    ],
    [
      /^DELETE \/sandboxes\/([^/]+)$/,
      (_, id) => {
        running(id).kill();
        return { status: 204 };
      },
    ],
    // E2B has no such routes. With them a test brings on what would take an hour, or a fault at E2B.
    [
      /^POST \/stand-in\/sandboxes\/([^/]+)\/age$/,
      async (request, id) => {
        const { seconds } = await readBody(object({ seconds: integer(0) }), request);
        const sandbox = running(id);
        sandbox.startedAt -= seconds * 1000;
        sandbox.expireAt(Math.min(sandbox.endAt, deadline(sandbox, MAX_HOURS * 3600)));
        return { status: 204 };
      },
    ],
    [
      /^POST \/stand-in\/sandboxes\/([^/]+)\/renewals$/,
      async (request, id) => {
        running(id).failsRenewals = (await readBody(object({ fail: boolean }), request)).fail;
        return { status: 204 };
      },
    ],
  ];
}
