// Runs the project's server, and waits until it answers HTTP.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { get } from "node:http";
import { type AddressInfo, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import { tail } from "../text.ts";
import { within } from "../time.ts";
import { type App, dataFolder, DoesNotStart } from "./app.ts";
import { killFamily, originsOf } from "./processes.ts";
import { layOutRelease, type Release } from "./release.ts";

const START_TIMEOUT_MS = 60_000;
/** Each look costs the kernel milliseconds, which the starting server needs more. */
const POLL_INTERVAL_MS = 150;
/** A server may open a second port, for sockets or metrics, before the one that it was given. */
const OTHER_PORT_GRACE_MS = 1_500;
const OTHER_PORT_TIMEOUT_MS = 5_000;
const MAX_LOG_LENGTH = 16_000;
const SHOWN_LOG_LENGTH = 3_000;

interface Launch {
  command: string;
  /** What messages call it. */
  name: string;
  release: Release;
  mode: "production" | "development";
}

export const npmScript = (name: string): string => `exec npm run --silent --script-shell=/bin/sh ${name}`;

/** `command` takes the place of the `start` script. */
export function runStartScript(command?: string): Promise<App> {
  const name = command?.replace("exec ", "") ?? "npm start";
  return runServer({ command: command ?? npmScript("start"), name, release: layOutRelease(), mode: "production" });
}

export async function runServer({ command, name, release, mode }: Launch): Promise<App> {
  const port = await freePort();
  const url = `http://127.0.0.1:${port}`;
  const data = dataFolder();
  mkdirSync(data, { recursive: true });
  const given = { PORT: `${port}`, HOST: "127.0.0.1", APP_URL: url, NODE_ENV: mode, DATA_DIR: data };
  const child = spawn("/bin/sh", ["-c", command], {
    cwd: release.folder,
    // An APP_LINK of the sandbox's would lead the links in mail away from this copy.
    env: { ...process.env, ...release.env, ...given, APP_LINK: undefined },
    stdio: ["ignore", "pipe", "pipe"],
    // A process group of its own, so that one signal ends all of it.
    detached: true,
  });
  await once(child, "spawn");
  const leader = child.pid;
  if (leader === undefined) throw new Error("The shell would not start.");
  const kill = () => {
    killFamily(leader);
    release.remove();
  };
  process.once("exit", kill);

  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding("utf8").on("data", (text: string) => (output = (output + text).slice(-MAX_LOG_LENGTH)));
  }
  let ending: string | undefined;
  child.once("exit", (code, signal) => (ending = signal ?? `exit code ${code}`));
  const closed = new Promise((resolve) => child.once("close", resolve));

  const app = {
    url,
    // The port and the app's place differ from run to run, and the same failure has to read the same.
    log: () =>
      stripVTControlCharacters(output)
        .replaceAll(`file://${release.folder}/`, "")
        .replaceAll(`${release.folder}/`, "")
        .replaceAll(`${process.cwd()}/`, "")
        .replace(new RegExp(`\\b${port}\\b`, "g"), "$PORT")
        .trim(),
    ended: () => ending,
    stop: async () => {
      if (process.listeners("exit").includes(kill)) kill();
      process.off("exit", kill);
      await within(2_000, closed);
    },
  };

  const found = await waitForHttp(leader, port, app.ended);
  if (found) return { ...app, url: found };
  const problem = ending
    ? `\`${name}\` ended (${ending}) before it answered a request.`
    : `\`${name}\` did not answer a request for / within ${START_TIMEOUT_MS / 1000} seconds.`;
  await app.stop();
  throw new DoesNotStart(
    [
      `${problem} It has to keep running, and serve HTTP on the port in PORT. ` +
        `It is run ${release.description} after the build, with NODE_ENV=production and an empty DATA_DIR.`,
      app.log() ? `Its output:\n${tail(app.log(), SHOWN_LOG_LENGTH)}` : "It printed nothing.",
    ].join("\n\n"),
  );
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Only ports that the script's own processes hold are asked, so that no other server is taken for the app. */
async function waitForHttp(leader: number, port: number, ended: () => string | undefined): Promise<string | undefined> {
  const deadline = performance.now() + START_TIMEOUT_MS;
  let listeningSince: number | undefined;
  while (!ended() && performance.now() < deadline) {
    const origins = originsOf(leader);
    const given = origins.find((origin) => origin.endsWith(`:${port}`));
    if (given) {
      if (await statusOf(given, deadline - performance.now())) return given;
    } else if (origins.length > 0) {
      listeningSince ??= performance.now();
      const other = performance.now() - listeningSince > OTHER_PORT_GRACE_MS && (await likeliest(origins));
      if (other) return other;
    }
    await sleep(POLL_INTERVAL_MS);
  }
  return undefined;
}

/** Of an API's port and a page's, the page's is the one that has something at `/`. */
async function likeliest(origins: string[]): Promise<string | undefined> {
  const statuses = await Promise.all(origins.map((origin) => statusOf(origin, OTHER_PORT_TIMEOUT_MS)));
  return origins[statuses.findIndex((status) => status && status < 400)] ?? origins[statuses.findIndex(Boolean)];
}

export function statusOf(origin: string, timeoutMs: number): Promise<number | undefined> {
  const signal = AbortSignal.timeout(Math.max(Math.ceil(timeoutMs), 1));
  return new Promise((resolve) => {
    // An agent of its own takes no proxy from the environment.
    get(origin, { agent: false, signal, headers: { accept: "text/html" } }, (response) => {
      resolve(response.statusCode);
      response.on("error", () => {}).resume();
    }).on("error", () => resolve(undefined));
  });
}
