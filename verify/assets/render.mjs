// The render check: opens PREVIEW_URL in the browser at CHROMIUM and prints one line of JSON, a `Report`.
// `failed` is the app's fault, and its output is written for the model that repairs it. `errored` is ours.

/// <reference lib="dom" />
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { SourceMap } from "node:module";
import { tmpdir } from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";

/**
 * @typedef {{ outcome: "passed" | "failed" | "errored", output: string }} Verdict
 * @typedef {Verdict & { screenshot: string | null }} Report
 * @typedef {{ url: string, lineNumber: number, columnNumber: number }} Frame Counted from zero.
 * @typedef {{ file: string, line: number, column: number, source?: string | null }} Place Counted from one.
 * @typedef {{ message: string, frames: Frame[] }} Exception
 * @typedef {{ message: string, file: string, frame: string }} Overlay
 * @typedef {{ drawn: boolean, overlay: Overlay | null }} View
 */

// Deadlines count from the start of the process, and leave time to clean up within a minute.
const LOAD_DEADLINE_MS = 46_000;
const CHECK_DEADLINE_MS = 54_000;
/** Long, because on a busy machine a healthy page can also go seconds without answering. */
const HANG_MS = 15_000;
const DRAW_WAIT_MS = 5_000;
const SERVER_WAIT_MS = 15_000;
const LOOK_INTERVAL_MS = 100;
/** Counted in looks and not in time, so that settling stretches when the machine is slow. */
const SETTLE_LOOKS = 6;
const MAX_RELOADS = 8;
const MAX_PROBLEMS = 5;
const MAX_PLACES = 4;
const VIEWPORT = { width: 1280, height: 800, deviceScaleFactor: 1, mobile: false };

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
  "--disable-features=MediaRouter,OptimizationHints,Translate",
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

/** The kinds of request without which the app cannot start. */
const CODE_REQUESTS = new Set(["Document", "Script", "Stylesheet"]);
/** How fetch, axios, media elements and `onerror = reject` report a host that cannot be reached. */
const NETWORK_ERROR = /Failed to fetch|Network ?Error|no supported source|^Uncaught \(in promise\) (Progress)?Event$/i;

/** @type {(output: string) => Verdict} */
const failed = (output) => ({ outcome: "failed", output });
/** @type {(output: string) => Verdict} */
const errored = (output) => ({ outcome: "errored", output });
/** @type {(text: string, length: number) => string} */
const clip = (text, length) => (text.length > length ? `${text.slice(0, length)}…` : text);
/** @type {<T>(ms: number, promise: Promise<T>) => Promise<T | "timeout">} */
const within = (ms, promise) => Promise.race([promise, sleep(ms, /** @type {const} */ ("timeout"))]);

/** A Chromium process and the DevTools protocol over its pipe. Emits each protocol event by name. */
class Browser extends EventEmitter {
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

/** What has happened since the page last navigated. A reload starts afresh, as it does for a person. */
class Load {
  /** @type {Exception[]} */
  exceptions = [];
  /** @type {{ path: string, status: number }[]} */
  refusedModules = [];
  /** @type {string[]} */
  consoleErrors = [];
  /** @type {Set<string>} */
  unreachableHosts = new Set();
  missesOutsideScript = false;
  /** The dev server dropped a request, or has replaced the dependencies that the page asked for. */
  interrupted = false;
  parsed = false;
  /** @type {string | undefined} Set when the browser shows its own error page. */
  unreachableUrl;
}

/** The one tab, and a record of what the app does in it. */
class Page {
  load = new Load();
  documentStatus = 0;
  /** @type {Map<string, { url: URL, type: string, loaderId: string }>} */
  #requests = new Map();
  #lastCodeAt = 0;
  /** @type {Map<string, { url: string, sourceMapURL?: string }>} */
  #scripts = new Map();
  #pauseWanted = false;
  #browser;
  #sessionId;
  #frameId;

  /**
   * @param {Browser} browser
   * @param {URL} url
   */
  static async open(browser, url) {
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank" });
    const { sessionId } = await browser.send("Target.attachToTarget", { targetId, flatten: true });
    const page = new Page(browser, sessionId, targetId, url);
    await Promise.all([
      browser.send("Target.setDiscoverTargets", { discover: true }),
      // The debugger has to be on beforehand: a page that hangs can no longer enable it.
      ...["Page", "Runtime", "Network", "Debugger"].map((domain) => page.#send(`${domain}.enable`)),
      // For an error raised inside React, only the async stack leads to the element that caused it.
      page.#send("Debugger.setAsyncCallStackDepth", { maxDepth: 4 }),
      page.#send("Emulation.setDeviceMetricsOverride", VIEWPORT),
    ]);
    return page;
  }

  /**
   * @param {Browser} browser
   * @param {string} sessionId
   * @param {string} frameId
   * @param {URL} url
   */
  constructor(browser, sessionId, frameId, url) {
    this.#browser = browser;
    this.#sessionId = sessionId;
    this.#frameId = frameId;
    this.url = url;
    /** @type {Promise<string>} Resolves, with Chromium's word for the cause, if the tab's process dies. */
    this.crashed = new Promise((resolve) => {
      browser.on("Target.targetCrashed", ({ targetId, status }) => targetId === frameId && resolve(status));
    });
    this.#recordNavigation();
    this.#recordRequests();
    this.#recordScripts();
  }

  #recordNavigation() {
    this.#browser.on("Page.frameNavigated", ({ frame }) => {
      if (frame.id !== this.#frameId) return;
      this.load = new Load();
      this.load.unreachableUrl = frame.unreachableUrl;
      for (const [id, request] of this.#requests) if (request.loaderId !== frame.loaderId) this.#requests.delete(id);
    });
    this.#browser.on("Page.domContentEventFired", () => (this.load.parsed = true));
    // An unanswered alert() would look like a hang.
    this.#browser.on("Page.javascriptDialogOpening", () => {
      this.#send("Page.handleJavaScriptDialog", { accept: true }).catch(() => {});
    });
  }

  #recordRequests() {
    this.#browser.on("Network.requestWillBeSent", ({ requestId, request, type, loaderId, frameId }) => {
      // A worker's script has no loader, and a frame's requests may end in another process, unseen.
      if (loaderId && frameId === this.#frameId && request.url.startsWith("http")) {
        this.#requests.set(requestId, { url: new URL(request.url), type, loaderId });
      }
    });
    this.#browser.on("Network.responseReceived", ({ requestId, response: { status } }) => {
      const request = this.#requests.get(requestId);
      if (!request || !this.#isOwnCode(request)) return;
      if (request.type === "Document") this.documentStatus = status;
      if (request.type === "Script" && status >= 400) {
        this.load.refusedModules.push({ path: request.url.pathname, status });
        // Vite's answer for a dependency that it has since bundled again.
        if (status === 504) this.load.interrupted = true;
      }
    });
    this.#browser.on("Network.loadingFinished", ({ requestId }) => this.#endRequest(requestId));
    this.#browser.on("Network.loadingFailed", ({ requestId, canceled }) => {
      const request = this.#endRequest(requestId);
      if (!request || canceled) return;
      if (request.url.origin !== this.url.origin) {
        this.load.unreachableHosts.add(request.url.host);
        if (request.type === "Script") this.load.missesOutsideScript = true;
      } else if (request.type === "Script") {
        this.load.refusedModules.push({ path: request.url.pathname, status: 0 });
        this.load.interrupted = true;
      }
    });
  }

  #recordScripts() {
    this.#browser.on("Debugger.scriptParsed", ({ scriptId, url, sourceMapURL }) => {
      if (url) this.#scripts.set(scriptId, { url, sourceMapURL });
    });
    this.#browser.on("Debugger.paused", () => {
      if (!this.#pauseWanted) this.#send("Debugger.resume").catch(() => {});
    });
    this.#browser.on("Runtime.exceptionThrown", ({ exceptionDetails }) => {
      if (this.load.exceptions.length < 100) this.load.exceptions.push(readException(exceptionDetails));
    });
    this.#browser.on("Runtime.consoleAPICalled", ({ type, args }) => {
      if (type !== "error" || this.load.consoleErrors.length >= MAX_PROBLEMS) return;
      this.load.consoleErrors.push(clip(args.map(describeValue).join(" "), 500));
    });
  }

  /** @param {string} requestId */
  #endRequest(requestId) {
    const request = this.#requests.get(requestId);
    this.#requests.delete(requestId);
    if (request && this.#isOwnCode(request)) this.#lastCodeAt = performance.now();
    return request;
  }

  /** @param {{ url: URL, type: string }} request */
  #isOwnCode({ url, type }) {
    return url.origin === this.url.origin && CODE_REQUESTS.has(type);
  }

  /**
   * @param {string} method
   * @param {object} [params]
   */
  #send(method, params) {
    return this.#browser.send(method, params, this.#sessionId);
  }

  /** The paths of the app's code that the dev server has yet to deliver. */
  pendingCode() {
    return [...this.#requests.values()].filter((request) => this.#isOwnCode(request)).map(({ url }) => url.pathname);
  }

  /** @param {number} time */
  loadedCodeSince(time) {
    return this.#lastCodeAt > time || this.pendingCode().length > 0;
  }

  async navigate() {
    this.documentStatus = 0;
    this.load = new Load();
    await this.#send("Page.navigate", { url: this.url.href });
  }

  /** @returns {Promise<View | undefined>} Nothing if the page navigated meanwhile. */
  async look() {
    const params = { expression: `(${lookInPage})()`, awaitPromise: true, returnByValue: true };
    const reply = await this.#send("Runtime.evaluate", params).catch(() => undefined);
    return reply?.exceptionDetails ? undefined : reply?.result.value;
  }

  /** @returns {Promise<Frame[]>} Where the page's JavaScript is. Never resolves if none is running. */
  async interrupt() {
    this.#pauseWanted = true;
    const [[{ callFrames }]] = await Promise.all([
      once(this.#browser, "Debugger.paused"),
      this.#send("Debugger.pause"),
    ]);
    return callFrames.map((/** @type {any} */ { location }) => ({
      ...location,
      url: this.#scripts.get(location.scriptId)?.url ?? "",
    }));
  }

  /** @returns {Promise<string>} */
  async screenshot() {
    return (await this.#send("Page.captureScreenshot", { format: "jpeg", quality: 80 })).data;
  }

  /**
   * Follows the script's inline source map, if it has one, back to the file as it was written.
   * @param {Frame} frame
   * @returns {Place}
   */
  placeOf({ url, lineNumber, columnNumber }) {
    const script = [...this.#scripts.values()].findLast((candidate) => candidate.url === url);
    const encodedMap = script?.sourceMapURL?.match(/^data:.*?base64,(.*)/)?.[1];
    if (encodedMap) {
      const map = new SourceMap(JSON.parse(Buffer.from(encodedMap, "base64").toString()));
      const entry = map.findEntry(lineNumber, columnNumber);
      if ("originalSource" in entry && entry.originalSource) {
        return {
          file: fileOf(new URL(entry.originalSource, url)),
          line: entry.originalLine + 1,
          column: entry.originalColumn + 1,
          source: map.payload.sourcesContent?.[map.payload.sources.indexOf(entry.originalSource)],
        };
      }
    }
    return { file: fileOf(new URL(url)), line: lineNumber + 1, column: columnNumber + 1 };
  }
}

/**
 * Runs in the page, so it can use nothing else from this file.
 * @returns {Promise<View>}
 */
async function lookInPage() {
  const overlay = document.querySelector("vite-error-overlay")?.shadowRoot;
  if (overlay) {
    const [message, file, frame] = [".message-body", ".file", ".frame"].map(
      (part) => overlay.querySelector(part)?.textContent?.trim() ?? "",
    );
    return { drawn: false, overlay: { message, file, frame } };
  }

  /** @type {(root: ParentNode) => Element[]} */
  const elementsIn = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) =>
      element.shadowRoot ? [element, ...elementsIn(element.shadowRoot)] : element,
    );
  /** @type {(element: Element) => boolean} */
  const hasContent = (element) =>
    element.matches("img, svg, canvas, video, audio, iframe, button, input, select, textarea, progress, meter") ||
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim()) ||
    getComputedStyle(element).backgroundImage.includes("url(");
  const candidates = elementsIn(document).filter(
    (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && hasContent(element),
  );
  if (candidates.length === 0) return { drawn: false, overlay: null };

  // Unlike a bounding box, an intersection allows for clipping. The margin takes in what scrolling would show.
  /** @type {IntersectionObserverEntry[]} */
  const entries = await new Promise((resolve) => {
    const observer = new IntersectionObserver(
      (observed) => {
        observer.disconnect();
        resolve(observed);
      },
      { rootMargin: "0px 0px 1000% 0px" },
    );
    for (const element of candidates) observer.observe(element);
  });
  return { drawn: entries.some(({ intersectionRect: box }) => box.width > 1 && box.height > 1), overlay: null };
}

/** @param {URL} url */
function fileOf(url) {
  return decodeURIComponent(url.pathname).slice(1) || "index.html";
}

/**
 * @param {any} value A protocol `RemoteObject`.
 * @returns {string}
 */
function describeValue(value) {
  if (value.className === "Object" && value.preview) {
    const fields = value.preview.properties.map((/** @type {any} */ field) => `${field.name}: ${field.value}`);
    return `{ ${fields.join(", ")} }`;
  }
  return value.description ?? String(value.value);
}

/**
 * @param {any} trace A protocol `StackTrace`.
 * @returns {Frame[]}
 */
function framesOf(trace) {
  return trace ? [...trace.callFrames, ...framesOf(trace.parent)] : [];
}

/**
 * @param {any} details A protocol `ExceptionDetails`.
 * @returns {Exception}
 */
function readException({ text, exception, stackTrace, url, lineNumber, columnNumber }) {
  const [message, ...stack] = (exception ? describeValue(exception) : "").split(/\n\s+at /);
  // The error's own stack comes first: React rethrows, so the protocol's trace can point into React.
  const ownFrames = stack.flatMap((line) => {
    const match = line.match(/(https?:\/\/\S+):(\d+):(\d+)/);
    return match ? { url: match[1], lineNumber: Number(match[2]) - 1, columnNumber: Number(match[3]) - 1 } : [];
  });
  const frames = [...ownFrames, ...framesOf(stackTrace)];
  return {
    message: clip(text.includes(message) ? text : `${text} ${message}`, 1500),
    frames: frames.length > 0 ? frames : [{ url: url ?? "", lineNumber, columnNumber }],
  };
}

/** @param {Place} place */
function describePlace({ file, line, column, source }) {
  const text = source?.split(/\r?\n/)[line - 1]?.trim();
  return `  at ${file}:${line}:${column}${text ? `\n    ${line} | ${clip(text, 300)}` : ""}`;
}

/**
 * Lists the frames in the project's own source, or the top frame if there are none.
 * @param {Page} page
 * @param {Exception} exception
 */
function describeException(page, { message, frames }) {
  const served = frames.filter(({ url }) => url.startsWith(`${page.url.origin}/`));
  const own = served.filter(({ url }) => !/^\/@|\/node_modules\//.test(new URL(url).pathname));
  const places = (own.length > 0 ? own : served.slice(0, 1)).slice(0, 20).map((frame) => page.placeOf(frame));
  const distinct = places.filter(
    (place, index) => index === places.findIndex(({ file, line }) => file === place.file && line === place.line),
  );
  return [message, ...distinct.slice(0, MAX_PLACES).map(describePlace)].join("\n");
}

/** @param {Overlay} overlay */
function describeOverlay({ message, file, frame }) {
  const heading = `Vite could not compile the app: ${clip(stripVTControlCharacters(message), 2000)}`;
  const [, absolutePath, line, column] = file.match(/^(.*?)(?::(\d+):(\d+))?$/s) ?? [];
  const shownPath = absolutePath.replace(`${process.cwd()}/`, "");
  if (line) {
    try {
      // Vite's position is in the file as written, but its excerpt may be of the compiled code.
      const source = readFileSync(absolutePath, "utf8");
      return `${heading}\n${describePlace({ file: shownPath, line: Number(line), column: Number(column), source })}`;
    } catch {
      // A virtual module has only the excerpt.
    }
  }
  return [heading, shownPath && `  in ${shownPath}`, clip(frame, 1000)].filter(Boolean).join("\n");
}

/**
 * The exceptions that the sandbox's lack of a network does not explain.
 * @param {Load} load
 */
function ownExceptions({ exceptions, unreachableHosts, missesOutsideScript }) {
  return exceptions.filter(({ message }) => {
    if (unreachableHosts.size > 0 && NETWORK_ERROR.test(message)) return false;
    return !(missesOutsideScript && /ReferenceError: \S+ is not defined/.test(message));
  });
}

/**
 * @param {Page} page
 * @param {View} view
 * @returns {Verdict}
 */
function judge(page, { drawn, overlay }) {
  const { load } = page;
  if (overlay) return failed(describeOverlay(overlay));
  if (page.documentStatus >= 400) return failed(`The dev server answered ${page.documentStatus} for the page.`);
  if (load.unreachableUrl) return failed(`The page at ${load.unreachableUrl} could not be reached.`);

  const problems = [
    ...load.refusedModules.map(
      (module) => `The module ${module.path} did not load${module.status ? ` (HTTP ${module.status})` : ""}.`,
    ),
    // With nothing drawn, even an excusable exception may be the cause.
    ...(drawn ? ownExceptions(load) : load.exceptions).map((exception) => describeException(page, exception)),
  ];
  if (!drawn) {
    problems.push(
      problems.length > 0
        ? "The page is blank."
        : [
            `The page is blank: ${DRAW_WAIT_MS / 1000} seconds after loading it shows no text, image or control.`,
            "Check that the root component is mounted, returns content and is not hidden.",
            ...load.consoleErrors.map((text) => `console.error: ${text}`),
          ].join("\n"),
    );
  }

  const hosts = [...load.unreachableHosts].slice(0, MAX_PROBLEMS).join(", ");
  const notes = hosts ? [`This check has no network, so it did not reach ${hosts}. The app must draw without it.`] : [];
  if (problems.length > 0) return failed([...[...new Set(problems)].slice(0, MAX_PROBLEMS), ...notes].join("\n\n"));
  return { outcome: "passed", output: `The page rendered.${hosts && ` Not reachable from this check: ${hosts}.`}` };
}

/**
 * Looks at the page until it has loaded and settled.
 * @param {Page} page
 * @returns {Promise<View | Verdict>} A verdict if it never does.
 */
async function settle(page) {
  let load = page.load;
  let reloads = 0;
  let quietSince = performance.now();
  let decidedLooks = 0;

  while (performance.now() < LOAD_DEADLINE_MS) {
    await sleep(LOOK_INTERVAL_MS);
    const view = await within(HANG_MS, page.look());
    if (view === "timeout") {
      const frames = await within(3_000, page.interrupt());
      // With no JavaScript running, the machine is only slow.
      if (frames === "timeout") continue;
      const message = `The page hangs: it did not respond for ${HANG_MS / 1000} seconds. Look for an endless loop.`;
      return failed(describeException(page, { message, frames }));
    }

    const navigated = load !== page.load;
    load = page.load;
    if (navigated && ++reloads > MAX_RELOADS) return failed("The page keeps reloading itself.");
    if (!view || navigated || !load.parsed || page.loadedCodeSince(quietSince)) {
      quietSince = performance.now();
      decidedLooks = 0;
      continue;
    }

    // A module that Vite could not compile (500) decides nothing until the overlay has come to say why.
    const decided =
      view.drawn ||
      view.overlay ||
      ownExceptions(load).length > 0 ||
      load.refusedModules.some(({ status }) => status !== 500) ||
      load.unreachableUrl ||
      performance.now() - quietSince > DRAW_WAIT_MS;
    decidedLooks = decided ? decidedLooks + 1 : 0;
    if (decidedLooks >= SETTLE_LOOKS) return view;
  }
  const pending = page.pendingCode().slice(0, MAX_PROBLEMS).join(", ");
  return errored(`The page did not finish loading in time.${pending && ` Still waiting for ${pending}.`}`);
}

/**
 * Loads the page, and again if what went wrong may be the dev server's passing trouble.
 * @param {Page} page
 * @returns {Promise<Verdict>}
 */
async function inspect(page) {
  /** @type {number | undefined} */
  let serverDeadline;
  for (let attempt = 1; ; attempt++) {
    await page.navigate();
    const view = await settle(page);
    if ("outcome" in view) return view;

    const { interrupted, unreachableUrl, refusedModules } = page.load;
    const serverAway = interrupted || (unreachableUrl === page.url.href && page.documentStatus < 400);
    if (serverAway) {
      serverDeadline ??= performance.now() + SERVER_WAIT_MS;
      if (performance.now() < serverDeadline) continue;
    }
    // Vite keeps an error that no page was there to see, and shows it to the next one even after a fix.
    const overlayMayBeStale = view.overlay && refusedModules.length === 0 && attempt === 1;
    if (!overlayMayBeStale) return judge(page, view);
  }
}

/**
 * @param {Browser} browser
 * @param {URL} url
 * @returns {Promise<Report>}
 */
async function check(browser, url) {
  const page = await Page.open(browser, url);
  const crash = page.crashed.then((status) =>
    status === "killed"
      ? errored("Something outside Chromium ended the page's process.")
      : failed("The page crashed the browser tab. Look for code that takes memory without end."),
  );
  const verdict = await Promise.race([inspect(page), crash]);
  // A picture is never worth the verdict, and a tab that hangs or has crashed may give none.
  const wait = Math.min(verdict.outcome === "passed" ? 15_000 : 3_000, CHECK_DEADLINE_MS - 500 - performance.now());
  const picture = await within(
    Math.max(wait, 0),
    page.screenshot().catch(() => null),
  );
  return { ...verdict, screenshot: picture === "timeout" ? null : picture };
}

/** @returns {Promise<Report>} */
async function run() {
  /** @type {Browser | undefined} */
  let browser;
  try {
    const { PREVIEW_URL, CHROMIUM } = process.env;
    if (!PREVIEW_URL || !CHROMIUM) throw new Error("PREVIEW_URL and CHROMIUM must be set.");
    const url = new URL(PREVIEW_URL);
    browser = new Browser(CHROMIUM);
    const giveUp = Promise.race([
      browser.ended,
      sleep(CHECK_DEADLINE_MS - performance.now(), "The render check ran out of time."),
      once(process, "SIGTERM").then(() => "The render check was stopped."),
      once(process, "uncaughtException").then(([error]) => `The render check broke: ${error}`),
    ]).then((reason) => Promise.reject(new Error(reason)));
    return await Promise.race([check(browser, url), giveUp]);
  } catch (error) {
    return { ...errored(error instanceof Error ? error.message : String(error)), screenshot: null };
  } finally {
    // A profile that could not be removed does not change the verdict.
    await browser?.close().catch(() => {});
  }
}

const report = await run();
// Clipping can split a surrogate pair, which strict JSON parsers reject.
report.output = report.output.toWellFormed();
process.stdout.write(`${JSON.stringify(report)}\n`, () => process.exit(0));
