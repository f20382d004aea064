// One visitor's tab. Nothing that it is asked waits without end, whatever the page does.

import type { Browser, CDPSession, Page } from "playwright-core";
import type { Serving } from "../protocol.ts";
import type { App } from "../serve/mod.ts";
import type { Frame } from "../sources.ts";
import { TIMED_OUT, within } from "../time.ts";
import { HANG_CPU_MS, type Size, STALL_TIMEOUT_MS } from "./bounds.ts";
import { Exceptions } from "./exceptions.ts";
import { AppFault } from "./fault.ts";
import { TYPED_TEXT } from "./in-page/fill.ts";
import { prepare } from "./in-page/prepare.ts";
import { Network } from "./network.ts";

const PERMISSIONS = ["clipboard-read", "clipboard-write", "geolocation", "notifications", "camera", "microphone"];
const WATCH_INTERVAL_MS = 500;
const PAUSE_TIMEOUT_MS = 3_000;

const ignore = () => {};

export class Tab {
  readonly page: Page;
  readonly size: Size;
  readonly origin: string;
  readonly network: Network;
  readonly exceptions: Exceptions;
  /** The number of documents that the tab has loaded. */
  loads = 0;
  /** Whether the browser shows its own error page, as it does for an outside address. */
  isAway = false;

  readonly #session: CDPSession;
  readonly #frameId: string;
  readonly #scriptUrls = new Map<string, string>();
  /** Rejects once the tab or the browser is gone. */
  readonly #loss = Promise.withResolvers<never>();
  #onPause: ((frames: Frame[]) => void) | undefined;

  static async open(browser: Browser, app: App, serving: Serving["kind"], size: Size): Promise<Tab> {
    const context = await browser.newContext({
      viewport: { width: size.width, height: size.height },
      hasTouch: size.name === "phone",
      locale: "en-US",
      permissions: PERMISSIONS,
      geolocation: { latitude: 51.5, longitude: -0.12 },
      acceptDownloads: false,
    });
    await context.addInitScript(prepare);
    const page = await context.newPage();
    const session = await context.newCDPSession(page);
    const { frameTree } = await session.send("Page.getFrameTree");
    const tab = new Tab(page, session, frameTree.frame.id, app, serving, size);
    await Promise.all([
      tab.#watchForLoss(browser),
      session.send("Page.enable"),
      session.send("Runtime.enable"),
      // These two have to be on beforehand: a page that hangs can no longer enable them.
      session.send("Debugger.enable"),
      session.send("Performance.enable"),
      session.send("Fetch.enable", { patterns: [{ resourceType: "Document" }] }),
    ]);
    return tab;
  }

  private constructor(
    page: Page,
    session: CDPSession,
    frameId: string,
    app: App,
    serving: Serving["kind"],
    size: Size,
  ) {
    this.page = page;
    this.size = size;
    this.origin = new URL(app.url).origin;
    this.network = new Network(page, app, serving);
    this.exceptions = new Exceptions(page, session, frameId);
    this.#session = session;
    this.#frameId = frameId;
    this.#loss.promise.catch(ignore);

    page.context().on("dialog", (dialog) => void dialog.accept(dialog.defaultValue() || TYPED_TEXT).catch(ignore));
    // With a listener no picker opens, and the page sees a visitor who has not chosen yet.
    page.on("filechooser", ignore);
    session.on("Page.frameNavigated", ({ frame }) => {
      if (frame.id !== frameId) return;
      this.loads++;
      this.isAway = !frame.url.startsWith(`${this.origin}/`);
      this.exceptions.consoleErrors = [];
    });
    // The browser can reach other ports of loopback, which are no part of the app.
    session.on("Fetch.requestPaused", ({ requestId, request }) => {
      const reply = request.url.startsWith(`${this.origin}/`)
        ? session.send("Fetch.continueRequest", { requestId })
        : session.send("Fetch.failRequest", { requestId, errorReason: "NameNotResolved" });
      reply.catch(ignore);
    });
    session.on("Debugger.scriptParsed", ({ scriptId, url }) => {
      if (url) this.#scriptUrls.set(scriptId, url);
    });
    session.on("Debugger.paused", ({ callFrames }) => {
      this.#onPause?.(
        callFrames.map(({ location }) => ({
          url: this.#scriptUrls.get(location.scriptId) ?? "",
          line: location.lineNumber + 1,
          column: (location.columnNumber ?? 0) + 1,
        })),
      );
      session.send("Debugger.resume").catch(ignore);
    });
  }

  async #watchForLoss(browser: Browser): Promise<void> {
    const lose = this.#loss.reject;
    browser.on("disconnected", () => lose(new Error("Chromium ended before the tour did.")));
    this.page.on("close", () => lose(new Error("The tab was closed before the tour ended.")));
    const session = await browser.newBrowserCDPSession();
    session.on("Target.targetCrashed", ({ targetId, status }) => {
      if (targetId !== this.#frameId) return;
      if (status === "killed" || this.loads === 0)
        lose(new Error("Something outside the app ended the page's process."));
      else
        lose(
          new AppFault({ message: "The page crashed the browser tab. Look for code that takes memory without end." }),
        );
    });
    await session.send("Target.setDiscoverTargets", { discover: true });
  }

  /** Waits for something that needs the page to respond. It gives nothing if that fails, as it does in a navigation. */
  async ask<T>(question: Promise<T>): Promise<T | undefined> {
    const reply = Promise.race([this.#loss.promise, question.catch(() => undefined)]);
    const deadline = performance.now() + STALL_TIMEOUT_MS;
    let busySince: number | undefined;
    while (performance.now() < deadline) {
      const result = await within(WATCH_INTERVAL_MS, reply);
      if (result !== TIMED_OUT) return result;
      const busy = await this.#processorTime();
      busySince ??= busy;
      if (busy !== undefined && busySince !== undefined && busy - busySince > HANG_CPU_MS) await this.#failIfLooping();
    }
    throw this.stalled();
  }

  stalled(): Error {
    const pending = this.network.pendingCode().slice(0, 3).join(", ");
    return new Error(`The page did not finish loading in time.${pending && ` Still waiting for ${pending}.`}`);
  }

  /** Chromium answers this even while the page's JavaScript runs. */
  async #processorTime(): Promise<number | undefined> {
    const reply = await within(WATCH_INTERVAL_MS, this.#session.send("Performance.getMetrics").catch(ignore));
    const seconds = reply === TIMED_OUT ? undefined : reply?.metrics.find(({ name }) => name === "ThreadTime")?.value;
    return seconds === undefined ? undefined : seconds * 1000;
  }

  async #failIfLooping(): Promise<void> {
    const paused = new Promise<Frame[]>((resolve) => (this.#onPause = resolve));
    this.#session.send("Debugger.pause").catch(ignore);
    const frames = await within(PAUSE_TIMEOUT_MS, paused);
    // With none of the app's JavaScript running, the machine is only slow.
    if (frames === TIMED_OUT || !frames.some(({ url }) => url.startsWith(this.origin))) return;
    throw new AppFault({ message: "The page hangs: it no longer responds. Look for an endless loop.", frames });
  }

  /** Calls a function in the page. Functions among its arguments are sent as source too. */
  async run<A extends unknown[], T>(call: (...parameters: A) => T, ...parameters: A): Promise<Awaited<T> | undefined> {
    const sources = parameters.map((value) => (typeof value === "function" ? String(value) : JSON.stringify(value)));
    const expression = `(${String(call)})(${sources.join()})`;
    const reply = await this.ask(
      this.#session.send("Runtime.evaluate", { expression, awaitPromise: true, returnByValue: true }),
    );
    return reply?.exceptionDetails ? undefined : reply?.result.value;
  }

  /** Evaluates a script where the app can neither see it nor get in its way. */
  async runApart(expression: string): Promise<unknown> {
    const world = await this.#session.send("Page.createIsolatedWorld", { frameId: this.#frameId });
    const options = { contextId: world.executionContextId, awaitPromise: true, returnByValue: true };
    const reply = await this.#session.send("Runtime.evaluate", { expression, ...options });
    return reply.exceptionDetails ? undefined : reply.result.value;
  }

  /** Resolves once the server has answered. The page has yet to load then. */
  async open(url: string): Promise<void> {
    // An address that differs only in its hash would not load the page again.
    if (this.page.url().split("#")[0] === url && this.page.url() !== url) {
      await this.run((address) => window.history.replaceState(null, "", address), url);
      return this.reload();
    }
    await this.ask(this.page.goto(url, { waitUntil: "commit", timeout: 0 }));
  }

  async reload(): Promise<void> {
    await this.ask(this.page.reload({ waitUntil: "commit", timeout: 0 }));
  }

  async closePopups(): Promise<void> {
    const popups = this.page
      .context()
      .pages()
      .filter((page) => page !== this.page);
    await this.ask(Promise.all(popups.map((popup) => popup.close())));
  }

  async close(): Promise<void> {
    await within(2_000, this.page.context().close().catch(ignore));
  }
}
