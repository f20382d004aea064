// Serves the project in the working directory on 127.0.0.1:PREVIEW_PORT, in the way that its package.json says.

import { existsSync, readFileSync, rmSync, watchFile } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { exitWhenCodeChanges } from "./code-watch.mjs";
import { exitWith } from "./exit.mjs";
import { serveWithScript, UNVETTED } from "./script-server.mjs";
import { findVite, serveWithVite } from "./vite-server.mjs";

const MANIFEST = "package.json";
const MANIFEST_POLL_MS = 100;
/** Vite alone, with only flags that the preview overrides or passes on. Anything more needs a shell. */
const PLAIN_VITE =
  /^(npx +)?vite( +(dev|serve))?( +(--(host|port|strictPort|open|force|clearScreen|mode|config)|-[mc])([= ]\w[\w.:/-]*|[= ]\.[\w./-]+)?)*$/;
const NO_SERVER = `There is no dev server to start. Add a "dev" script to ${MANIFEST} that serves the app over HTTP on the port in $PORT.`;

/** @returns {{ name: string, command: string, hasPreScript: boolean } | undefined} */
function readScript() {
  if (!existsSync(MANIFEST)) return undefined;
  // Unlike `readFileSync`, a decoder drops a byte order mark.
  const scripts = JSON.parse(new TextDecoder().decode(readFileSync(MANIFEST)))?.scripts;
  const name = ["dev", "start"].find((name) => typeof scripts?.[name] === "string" && scripts[name].trim());
  return name ? { name, command: scripts[name].trim(), hasPreScript: `pre${name}` in scripts } : undefined;
}

/** @param {ReturnType<typeof readScript>} running */
function exitWhenScriptChanges(running) {
  // Not only on a change: one made just now comes before the watcher's first look.
  function compare() {
    try {
      if (!isDeepStrictEqual(readScript(), running)) exitWith(`The script in ${MANIFEST} changed. Starting again.`);
    } catch {
      // It may be half written.
    }
  }
  watchFile(MANIFEST, { interval: MANIFEST_POLL_MS }, compare);
  setTimeout(compare, MANIFEST_POLL_MS);
}

async function serve() {
  const port = Number(process.env.PREVIEW_PORT);
  if (!Number.isInteger(port) || port < 1 || port > 65535) exitWith("PREVIEW_PORT must be a port number.");

  let script;
  try {
    script = readScript();
  } catch (error) {
    exitWith(`${MANIFEST} cannot be read. ${String(error)}`);
  }
  exitWhenScriptChanges(script);

  if (script && !PLAIN_VITE.test(script.command)) {
    exitWhenCodeChanges(script.command, script.hasPreScript);
    return serveWithScript(port, script.name);
  }
  rmSync(UNVETTED, { force: true });
  if (!script) return findVite() ? serveWithVite(port, {}) : exitWith(NO_SERVER);
  return serveWithVite(port, {
    mode: script.command.match(/ (?:--mode|-m)[= ](\S+)/)?.[1],
    configFile: script.command.match(/ (?:--config|-c)[= ](\S+)/)?.[1],
  });
}

await serve().catch(exitWith);
