// Serves the project in the working directory on 127.0.0.1:PREVIEW_PORT, in the way that its package.json says.

import { existsSync, readFileSync, rmSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { exitWhenCodeChanges } from "./code-watch.mjs";
import { exitWith, restartBecause } from "./exit.mjs";
import { serveWithScript, UNVETTED } from "./script-server.mjs";
import { recordOutput } from "./server-log.mjs";
import { findSiteFolder, serveFiles } from "./static-server.mjs";
import { findVite, serveWithVite } from "./vite-server.mjs";

const MANIFEST = "package.json";
const PLAN_POLL_MS = 100;
const PACKAGE_FIELDS = ["dependencies", "devDependencies", "optionalDependencies", "workspaces"];
/** Vite alone, with only flags that the preview overrides or passes on. Anything more needs a shell. */
const PLAIN_VITE =
  /^((npx|bunx( +--bun)?|pnpm( +exec)?|yarn) +)?vite( +(dev|serve))?( +(--(host|port|strictPort|open|force|clearScreen|mode|config)|-[mc])([= ]\w[\w.:/-]*|[= ]\.[\w./-]+)?)*$/;
const NO_SERVER = `There is no dev server to start. Add a "dev" script to ${MANIFEST} that serves the app over HTTP on the port in $PORT.`;

/**
 * What to run: a script, or else a folder of plain pages.
 * @returns {{ script?: { name: string, command: string, hasPreScript: boolean }, folder?: string }}
 */
function readPlan() {
  // Unlike `readFileSync`, a decoder drops a byte order mark.
  const manifest = existsSync(MANIFEST) ? JSON.parse(new TextDecoder().decode(readFileSync(MANIFEST))) : undefined;
  const scripts = manifest?.scripts;
  const name = ["dev", "start"].find((name) => typeof scripts?.[name] === "string" && scripts[name].trim());
  if (name) return { script: { name, command: scripts[name].trim(), hasPreScript: `pre${name}` in scripts } };
  const hasPackages = PACKAGE_FIELDS.some((field) => Object.keys(manifest?.[field] ?? {}).length > 0);
  return { folder: hasPackages ? undefined : findSiteFolder() };
}

/** @param {ReturnType<typeof readPlan>} running */
function exitWhenPlanChanges(running) {
  setInterval(() => {
    try {
      const plan = readPlan();
      if (!isDeepStrictEqual(plan.script, running.script)) restartBecause(`The script in ${MANIFEST} changed.`);
      if (plan.folder !== running.folder) restartBecause("The front page moved.");
    } catch {
      // It may be half written.
    }
  }, PLAN_POLL_MS);
}

/** A server that was started ahead of time learns its address once a project gets it. */
function takeAddressWhenTold() {
  process.on("SIGUSR2", () => {
    Object.assign(process.env, JSON.parse(readFileSync(new URL("address.json", import.meta.url), "utf8")));
  });
}

async function serve() {
  takeAddressWhenTold();
  const port = Number(process.env.PREVIEW_PORT);
  if (!Number.isInteger(port) || port < 1 || port > 65535) exitWith("PREVIEW_PORT must be a port number.");

  let plan;
  try {
    plan = readPlan();
  } catch (error) {
    exitWith(`${MANIFEST} cannot be read. ${String(error)}`);
  }
  exitWhenPlanChanges(plan);
  recordOutput();
  const { script, folder } = plan;

  if (script && !PLAIN_VITE.test(script.command)) {
    return serveWithScript(port, script, exitWhenCodeChanges(script.command, script.hasPreScript));
  }
  rmSync(UNVETTED, { force: true });
  if (folder) return serveFiles(port, folder);
  if (!script) return findVite() ? serveWithVite(port, {}) : exitWith(NO_SERVER);
  return serveWithVite(port, {
    mode: script.command.match(/ (?:--mode|-m)[= ](\S+)/)?.[1],
    configFile: script.command.match(/ (?:--config|-c)[= ](\S+)/)?.[1],
  });
}

await serve().catch(exitWith);
