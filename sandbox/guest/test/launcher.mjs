// Runs the launcher on a small project, and frames its preview in Chromium as Siesta's UI does.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { createRequire } from "node:module";
import net from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { pipeline } from "node:stream";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";

const { chromium } = createRequire(new URL("../../browser/", import.meta.url))("playwright-core");
const HOST = "key.previews.test";
const TIMEOUT_MS = 90_000;
const CODE_CHANGED = 75;

let launching;
after(async () => (await launching)?.close());

function browser() {
  const executablePath =
    process.env.SIESTA_CHROMIUM ??
    execFileSync("sh", ["-c", "command -v chromium || command -v chromium-browser || command -v google-chrome"], {
      encoding: "utf8",
    }).trim();
  const args = ["--host-resolver-rules=MAP *.previews.test 127.0.0.1, MAP * ~NOTFOUND", "--no-proxy-server"];
  return (launching ??= chromium.launch({ executablePath, args }));
}

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** Below the ports that the system hands out, with room for those that the launcher derives from it. */
let lastPort = 10_000 + (process.pid % 100) * 200;
export const nextPort = () => ++lastPort;

/** Links the files, because Turbopack refuses a `node_modules` that is itself a link. */
function addPackages(set, project) {
  const packages = path.resolve(import.meta.dirname, "packages", set, "node_modules");
  const isSameDisk = fs.statSync(packages).dev === fs.statSync(project).dev;
  execFileSync("cp", [isSameDisk ? "-al" : "-a", packages, project]);
  // Each further link would change this file's time, which the launcher takes for an install.
  fs.rmSync(path.join(project, "node_modules/.package-lock.json"));
}

/** `packages` names a folder of `packages/`, and `dev` is the project's script. */
export async function launch(t, { packages, dev, manifest, files, links = {}, port = nextPort() }) {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(tmpdir(), "launcher-")));
  const project = path.join(folder, "project");
  function write(name, text) {
    fs.mkdirSync(path.dirname(path.join(project, name)), { recursive: true });
    fs.writeFileSync(path.join(project, name), text);
  }
  for (const [name, text] of Object.entries(files)) write(name, text);
  if (dev) write("package.json", JSON.stringify({ type: "module", scripts: { dev }, ...manifest }));
  if (packages) addPackages(packages, project);
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, path.join(project, name));
  fs.cpSync(new URL("../assets", import.meta.url), path.join(folder, "assets"), { recursive: true });

  let [log, starts, isOver] = ["", 0, false];
  let launcher;
  function start() {
    starts += 1;
    const env = { PATH: process.env.PATH, HOME: folder, PREVIEW_PORT: port, NO_COLOR: "1" };
    // Next.js would ask the registry for its newest version.
    const offline = { NEXT_TELEMETRY_DISABLED: "1", ASTRO_TELEMETRY_DISABLED: "1", ASTRO_DISABLE_UPDATE_CHECK: "true" };
    const nowhere = "http://127.0.0.1:9";
    const proxy = { NODE_USE_ENV_PROXY: "1", HTTPS_PROXY: nowhere, npm_config_update_notifier: "false" };
    const options = { cwd: project, detached: true, env: { ...env, ...offline, ...proxy } };
    const child = spawn(process.execPath, [path.join(folder, "assets/dev-server.mjs")], options);
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (log += text));
    launcher = child.on("exit", (code) => {
      endGroup(child);
      if (code === CODE_CHANGED && !isOver) setTimeout(() => isOver || start(), 200);
    });
  }
  start();

  // As the gateway does, this stands at another port and passes `Host` on.
  const gateway = net.createServer((visitor) => pipeline(visitor, net.connect(port, "127.0.0.1"), visitor, () => {}));
  const host = `${HOST}:${await listen(gateway)}`;
  const ui = http.createServer((request, response) => {
    response.setHeader("content-type", "text/html");
    response.end(`<script>heard = []; onmessage = ({ data }) => heard.push(data)</script>
      <iframe src="http://${host}${request.url}" width="1000" height="600"></iframe>`);
  });
  const uiPort = await listen(ui);
  let page;
  const consoleErrors = [];
  t.after(async () => {
    isOver = true;
    await page?.close();
    endGroup(launcher);
    gateway.close();
    ui.close();
    await fs.promises.rm(folder, { recursive: true, force: true, maxRetries: 5 });
  });

  const heard = async () => (await page?.evaluate("heard")) ?? [];
  async function until(what, check) {
    const deadline = Date.now() + TIMEOUT_MS;
    while (Date.now() < deadline) {
      const found = await Promise.try(check).catch(() => undefined);
      if (found) return found;
      await sleep(50);
    }
    const seen = JSON.stringify({ heard: await heard(), consoleErrors }, null, 1);
    throw new Error(`Gave up waiting for ${what}.\n${seen.slice(-3000)}\n${log.slice(-3000)}`);
  }

  function get(url, headers = {}) {
    return new Promise((resolve, reject) => {
      const options = { host: "127.0.0.1", port, path: url, agent: false, headers: { host, ...headers } };
      http
        .get(options, (response) => {
          const { statusCode: status, headers } = response;
          resolve(response.toArray().then((chunks) => ({ status, headers, text: Buffer.concat(chunks).toString() })));
        })
        .on("error", reject);
    });
  }
  await until("the server", () => get("/@siesta/page.js"));

  const frame = () => page.frames()[1];
  /** The errors that the UI would be showing. */
  async function errors() {
    const messages = await heard();
    const cleared = messages.findLastIndex(({ siesta }) => siesta === "ready" || siesta === "updated");
    return messages.slice(cleared + 1).filter(({ siesta }) => siesta === "error");
  }
  const placeOf = ({ path, line }) => (line ? `${path}:${line}` : path);
  const sockets = [];
  return {
    host,
    project,
    write,
    get,
    until,
    frame,
    errors,
    sockets,
    consoleErrors,
    starts: () => starts,
    log: () => log,
    loads: async () => (await heard()).filter(({ siesta }) => siesta === "ready").length,
    edit: (name, from, to) => write(name, fs.readFileSync(path.join(project, name), "utf8").replace(from, to)),
    shows: (text) => until(`"${text}"`, async () => (await frame().innerText("body")).includes(text)),
    isMended: () => until("the errors to clear", async () => (await errors()).length === 0),
    async open(route = "/") {
      if (!page) {
        page = await (await browser()).newPage();
        page.on("console", (message) => message.type() === "error" && consoleErrors.push(message.text()));
        page.on("websocket", (socket) => socket.on("framereceived", () => sockets.push(new URL(socket.url()).host)));
      }
      await page.goto(`http://ui.previews.test:${uiPort}${route}`, { timeout: TIMEOUT_MS });
    },
    /** Resolves to the place of the error. */
    async reports(pattern) {
      return placeOf(await until(pattern, async () => (await errors()).find(({ text }) => pattern.test(text))));
    },
    /** Resolves to the place of the element. */
    async pick(selector) {
      const before = (await heard()).length;
      await page.evaluate(() => frames[0].postMessage({ siesta: "pick", on: true }, "*"));
      await until("picking", () => frame().evaluate(() => getComputedStyle(document.body).cursor === "crosshair"));
      await frame().click(selector);
      const picked = async () => (await heard()).slice(before).find(({ siesta }) => siesta === "picked");
      return placeOf(await until("a pick", picked));
    },
  };
}

function endGroup(child) {
  try {
    process.kill(-child.pid, "SIGKILL");
  } catch {
    // It has ended already.
  }
}
