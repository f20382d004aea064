import { once } from "node:events";
import { SourceMap } from "node:module";
import { describeValue, readException } from "./exceptions.mjs";
import { lookInPage } from "./look.mjs";
import { clip, MAX_PROBLEMS } from "./report.mjs";

/**
 * @import { Browser } from "./browser.mjs"
 * @import { Exception, Frame } from "./exceptions.mjs"
 * @import { View } from "./look.mjs"
 * @typedef {{ file: string, line: number, column: number, source?: string | null }} Place Counted from one.
 */

const VIEWPORT = { width: 1280, height: 800, deviceScaleFactor: 1, mobile: false };
/** The kinds of request without which the app cannot start. */
const CODE_REQUESTS = new Set(["Document", "Script", "Stylesheet"]);

/** What has happened since the page last navigated. A reload starts afresh, as it does for a person. */
export class Load {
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
export class Page {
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
    const params = { expression: `(${lookInPage.toString()})()`, awaitPromise: true, returnByValue: true };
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

/** @param {URL} url */
function fileOf(url) {
  return decodeURIComponent(url.pathname).slice(1) || "index.html";
}
