// A visitor: a page with storage of its own, which waits out the dev server's restarts and reloads.

import { setTimeout as sleep } from "node:timers/promises";
import type { Browser, Page, Request } from "playwright-core";
import { messageOf } from "../text.ts";
import type { Events } from "./events.ts";

const ACTION_TIMEOUT_MS = 5_000;
const CONNECT_TIMEOUT_MS = 30_000;
/** The dev server holds back scripts while it optimises dependencies. */
const LOAD_TIMEOUT_MS = 30_000;
/** A request for data may be a long poll, which never ends. */
const DATA_TIMEOUT_MS = 2_000;
const QUIET_MS = 400;
const DESKTOP = { viewport: { width: 1280, height: 800 } };
const PHONE = { viewport: { width: 360, height: 780 }, isMobile: true, hasTouch: true };

export interface Device {
  url: string;
  phone: boolean;
  dark: boolean;
}

export class Visitor {
  readonly page: Page;
  readonly number: number;
  readonly #url: string;
  readonly #events: Events;
  readonly #pending = new Set<Request>();
  #lastActivity = 0;
  #outdated = false;

  static async create(browser: Browser, device: Device, events: Events, number: number): Promise<Visitor> {
    const context = await browser.newContext({
      ...(device.phone ? PHONE : DESKTOP),
      colorScheme: device.dark ? "dark" : "light",
      baseURL: device.url,
    });
    context.setDefaultTimeout(ACTION_TIMEOUT_MS);
    context.setDefaultNavigationTimeout(LOAD_TIMEOUT_MS);
    events.watch(context, number);
    return new Visitor(await context.newPage(), number, device.url, events);
  }

  private constructor(page: Page, number: number, url: string, events: Events) {
    this.page = page;
    this.number = number;
    this.#url = url;
    this.#events = events;
    const end = (request: Request) => {
      this.#pending.delete(request);
      this.#lastActivity = performance.now();
    };
    page.on("requestfinished", end).on("requestfailed", end);
    page.on("request", (request) => {
      if (request.isNavigationRequest() && request.frame() === page.mainFrame()) this.#beginLoad();
      if (!["eventsource", "media"].includes(request.resourceType())) this.#pending.add(request);
    });
    page.on("response", (response) => {
      if (response.statusText().startsWith("Outdated")) this.#outdated = true;
    });
  }

  /** Vite reloads a page whose dependencies it has optimised again. What went wrong before that is not the app's. */
  #beginLoad(): void {
    if (this.#outdated) this.#events.forgetLastLoad(this.number);
    this.#events.beginLoad(this.number);
    this.#outdated = false;
    this.#pending.clear();
  }

  async open(): Promise<void> {
    const deadline = performance.now() + CONNECT_TIMEOUT_MS;
    for (;;) {
      const problem = await this.#load();
      if (!problem) return;
      if (performance.now() > deadline) throw new Error(`The dev server at ${this.#url} does not answer: ${problem}`);
      this.#events.forgetLastLoad(this.number);
      await sleep(500);
    }
  }

  /** Gives the reason if the load is worth trying again. */
  async #load(): Promise<string | undefined> {
    try {
      const status = (await this.page.goto(this.#url, { waitUntil: "commit" }))?.status() ?? 200;
      if ([502, 503, 504].includes(status)) return `status ${status}`;
    } catch (error) {
      return messageOf(error).match(/net::\w+|Timeout \d+ms/)?.[0] ?? messageOf(error);
    }
    await this.settle(LOAD_TIMEOUT_MS);
    return this.#outdated ? "its dependencies are still being optimised" : undefined;
  }

  /** Waits until the page's requests have been quiet for a moment. */
  async settle(codeTimeoutMs = ACTION_TIMEOUT_MS): Promise<void> {
    const deadline = performance.now() + codeTimeoutMs;
    let codeLoadedAt = performance.now();
    this.#lastActivity = codeLoadedAt;
    while (performance.now() < deadline) {
      await sleep(50);
      const now = performance.now();
      const types = [...this.#pending].map((request) => request.resourceType());
      if (types.includes("script") || types.includes("document")) codeLoadedAt = now;
      if (types.length === 0 && now - this.#lastActivity > QUIET_MS) return;
      if (now - codeLoadedAt > DATA_TIMEOUT_MS) return;
    }
  }
}
