import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const CHROMIUM_FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  // The sandbox that this script runs in is the confinement.
  "--no-sandbox",
  "--no-zygote",
  "--disable-dev-shm-usage",
  // Outside hosts fail at once, so that nothing waits for them.
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
  "--disable-background-networking",
  "--disable-breakpad",
  "--disable-component-update",
  "--disable-default-apps",
  "--disable-domain-reliability",
  "--disable-extensions",
  "--disable-sync",
  // The address bar's popups are pages of their own, which cost a second of processor time though nobody sees them.
  "--disable-features=MediaRouter,OptimizationHints,Translate,WebUIOmniboxPopup,WebUIOmniboxAimPopup",
  "--no-default-browser-check",
  "--no-first-run",
  "--no-pings",
  "--password-store=basic",
  // WebGL and sound must not throw here when they would work for a person.
  "--disable-gpu",
  "--enable-unsafe-swiftshader",
  "--autoplay-policy=no-user-gesture-required",
  "--mute-audio",
  "--hide-scrollbars",
];

/** @type {<T>(ms: number, promise: Promise<T>) => Promise<T | "timeout">} */
export const within = (ms, promise) => Promise.race([promise, sleep(ms, /** @type {const} */ ("timeout"))]);

/** A Chromium process and the DevTools protocol over its pipe. Emits each protocol event by name. */
export class Browser extends EventEmitter {
  #profile = mkdtempSync(path.join(tmpdir(), "render-"));
  /** @type {Map<number, (reply: any) => void>} */
  #awaitedReplies = new Map();
  #lastId = 0;
  #process;
  #commands;

  /** @param {string} executable */
  constructor(executable) {
    super();
    const home = this.#profile;
    this.#process = spawn(executable, [...CHROMIUM_FLAGS, `--user-data-dir=${home}`, "about:blank"], {
      stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
      env: { ...process.env, HOME: home, TMPDIR: home, XDG_CONFIG_HOME: home, XDG_CACHE_HOME: home },
      // A process group of its own, so that one signal ends all of it.
      detached: true,
    });
    const [stderr, commands, messages] = /** @type {import("node:stream").Duplex[]} */ (this.#process.stdio.slice(2));
    this.#commands = commands;
    // A broken pipe means that Chromium has gone, which `ended` reports with the reason.
    for (const pipe of [commands, messages]) pipe.on("error", () => {});

    let log = "";
    stderr.setEncoding("utf8").on("data", (text) => (log = (log + text).slice(-1500)));
    /** Resolves, with the reason, once Chromium is gone. */
    this.ended = once(this.#process, "exit").then(
      ([code, signal]) => `Chromium ended (${signal ?? `exit code ${code}`}).\n${log}`.trim(),
      (error) => `Chromium would not start: ${error.message}`,
    );

    let unfinished = "";
    messages.setEncoding("utf8").on("data", (/** @type {string} */ text) => {
      const parts = text.split("\0");
      parts[0] = unfinished + parts[0];
      unfinished = parts.pop() ?? "";
      for (const part of parts) this.#receive(JSON.parse(part));
    });
  }

  /** @param {{ id: number } | { method: string, params: unknown }} message */
  #receive(message) {
    if ("id" in message) {
      this.#awaitedReplies.get(message.id)?.(message);
      this.#awaitedReplies.delete(message.id);
    } else {
      this.emit(message.method, message.params);
    }
  }

  /**
   * @param {string} method
   * @param {object} [params]
   * @param {string} [sessionId]
   * @returns {Promise<any>}
   */
  async send(method, params, sessionId) {
    const id = ++this.#lastId;
    this.#commands.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    const reply = await new Promise((resolve) => this.#awaitedReplies.set(id, resolve));
    if (reply.error) throw new Error(`${method}: ${reply.error.message}`);
    return reply.result;
  }

  async close() {
    try {
      if (this.#process.pid) process.kill(-this.#process.pid, "SIGKILL");
    } catch {
      // It has already gone.
    }
    await within(2_000, this.ended);
    rmSync(this.#profile, { recursive: true, force: true, maxRetries: 4 });
  }
}
