// One page, and a record of what the app does in it.

import type { Page, Request as PageRequest } from "playwright-core";
import { inTime, LATE } from "./deadline.ts";
import { AppFault, summarize } from "./faults.ts";
import type { Request, Viewport } from "./protocol.ts";

export const SIZES = { desktop: { width: 1280, height: 800 }, phone: { width: 375, height: 740 } };
/** The kinds of request that the app cannot be drawn without. */
const CODE = new Set(["document", "script", "stylesheet", "font"]);
const DATA = new Set(["fetch", "xhr"]);

export class Tab {
  readonly page: Page;
  readonly url: URL;
  readonly width: number;
  /** For a navigation. */
  readonly patienceMs: number;
  /** For any answer from the page. Long, because on a busy machine a healthy one can go seconds without giving one. */
  readonly hangMs: number;
  /** For a step's fact. */
  readonly stepMs: number;
  readonly errors: string[] = [];
  readonly awaitedCode = new Set<PageRequest>();
  documents = 0;
  /** The app has hung or crashed the page. */
  isDead = false;
  #awaitsDocument = false;
  /** When each request for data that has no answer yet was sent. */
  readonly #awaitedData = new Map<PageRequest, number>();

  constructor(page: Page, request: Request, viewport: Viewport) {
    this.page = page;
    this.url = new URL(request.url);
    this.width = SIZES[viewport].width;
    this.patienceMs = request.patienceMs;
    this.hangMs = request.patienceMs / 3;
    this.stepMs = request.patienceMs / 10;
    page.setDefaultTimeout(this.hangMs);
    page.setDefaultNavigationTimeout(this.patienceMs);
    page.on("dialog", (dialog) => void dialog.accept(dialog.defaultValue()).catch(() => {}));
    page.on("pageerror", (error) => this.errors.push(summarize(error)));
    page.on("crash", () => (this.isDead = true));
    page.on("request", (sent) => {
      if (sent.isNavigationRequest() && sent.frame() === page.mainFrame()) {
        this.documents++;
        this.#awaitsDocument = true;
        this.awaitedCode.clear();
        this.#awaitedData.clear();
      }
      if (CODE.has(sent.resourceType())) this.awaitedCode.add(sent);
      if (DATA.has(sent.resourceType())) this.#awaitedData.set(sent, performance.now());
    });
    page.on("response", (response) => this.#awaitedData.delete(response.request()));
    page.on("requestfinished", (sent) => this.awaitedCode.delete(sent));
    page.on("requestfailed", (sent) => {
      this.#awaitedData.delete(sent);
      if (this.awaitedCode.delete(sent) && sent.isNavigationRequest()) this.#awaitsDocument = false;
    });
    page.on("framenavigated", (frame) => {
      if (frame === page.mainFrame()) this.#awaitsDocument = false;
    });
  }

  /** Whether the app's server owes the page an answer. An old request does not count, as it may be a long poll. */
  get awaitsData(): boolean {
    return this.#awaitedData.values().some((sentAt) => performance.now() - sentAt < this.stepMs / 2);
  }

  /** The page's answer, unless the app has hung or crashed it. */
  async ask<T>(question: Promise<T>, ms = this.hangMs): Promise<T> {
    const answer = await inTime(ms, question).catch((error: unknown) => {
      throw this.isDead ? new AppFault("the page crashed its tab") : error;
    });
    if (answer !== LATE) return answer;
    // A page is also silent while its next document is on the way.
    if (this.#awaitsDocument) {
      const late = await inTime(this.patienceMs, question);
      if (late !== LATE) return late;
      throw new Error("A navigation never arrived.");
    }
    this.isDead = true;
    throw new AppFault("the page stopped responding, as it does in an endless loop");
  }
}
