// A record of a tab's requests.

import { setTimeout as sleep } from "node:timers/promises";
import type { Page, Request, Response } from "playwright-core";
import type { Serving } from "../protocol.ts";
import { FALLBACK_HEADER } from "../serve/files.ts";
import type { App } from "../serve/mod.ts";
import { TIMED_OUT, within } from "../time.ts";
import { type Answer, DATA_REQUESTS, problemWith, type Situation } from "./answers.ts";
import { DATA_WAIT_MS } from "./bounds.ts";
import type { Circumstances } from "./exceptions.ts";
import type { Problem } from "./fault.ts";
import { TYPED_MARK } from "./in-page/fill.ts";

/** The kinds of request without which a page cannot start. */
const CODE_REQUESTS = ["document", "script", "stylesheet"];
/** The browser tells these by their content, so they work even if a server calls them pages. */
const SNIFFED = ["image", "font", "media"];
/** How long after a refusal a rejection is still taken to be its result. */
const REFUSAL_WINDOW_MS = 2_000;
const LOG_DELAY_MS = 150;
const NO_CONNECTION = /ERR_(CONNECTION_|EMPTY_RESPONSE|INCOMPLETE_CHUNKED|CONTENT_LENGTH)/;
/** How Node reports an outside host that it cannot reach. */
const SERVER_OFFLINE = /ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH|getaddrinfo|fetch failed/;
const LOCAL_REFUSAL = /ECONNREFUSED|Invalid URL/;
const SERVERS_HOST = "a host that the app's server calls";

export class Network {
  step: Situation["step"] = "open";
  readonly unreachableHosts = new Set<string>();
  /** The paths that the app shows or links to as pages. */
  readonly pagePaths = new Set<string>();
  /** The last answer for the tab's own document. */
  document: Answer | undefined;
  /** A request that the app's server did not answer. */
  dropped: string | undefined;
  /** The number of requests that may have changed the server's data. */
  writes = 0;

  readonly #page: Page;
  readonly #app: App;
  readonly #serving: Serving["kind"];
  readonly #origin: string;
  readonly #pending = new Map<Request, number>();
  readonly #served = new Set<string>();
  readonly #offlinePaths = new Set<string>();
  #answers: { answer: Answer; response: Response; step: Situation["step"] }[] = [];
  #problems: Problem[] = [];
  #refusals: number[] = [];
  #lostRequest = false;
  #missesOutsideScript = false;
  #logBefore = "";

  constructor(page: Page, app: App, serving: Serving["kind"]) {
    this.#page = page;
    this.#app = app;
    this.#serving = serving;
    this.#origin = new URL(app.url).origin;
    page.on("request", (request) => this.#onRequest(request));
    page.on("response", (response) => this.#onResponse(response));
    page.on("requestfinished", (request) => this.#pending.delete(request));
    page.on("requestfailed", (request) => this.#onFailure(request));
    page.on("websocket", (socket) => socket.on("socketerror", () => (this.#lostRequest = true)));
  }

  #isOwn(request: Request): boolean {
    return request.url().startsWith(`${this.#origin}/`);
  }

  #isOfPage(request: Request): boolean {
    return !request.serviceWorker() && request.frame() === this.#page.mainFrame();
  }

  #onRequest(request: Request): void {
    if (!this.#isOfPage(request) || !request.url().startsWith("http")) return;
    if (this.#isOwn(request) && request.method() !== "GET") this.writes++;
    if (request.resourceType() !== "media") this.#pending.set(request, performance.now());
  }

  #onResponse(response: Response): void {
    const request = response.request();
    const type = request.resourceType();
    const headers = response.headers();
    if (headers["content-type"]?.includes("event-stream")) this.#pending.delete(request);
    if (!this.#isOwn(request) || !this.#isOfPage(request)) return;
    // The body of data may be a stream, or may never be read.
    if (DATA_REQUESTS.includes(type)) setTimeout(() => this.#pending.delete(request), 100);

    const { pathname: path, search: query } = new URL(request.url());
    const answer: Answer = {
      method: request.method(),
      type,
      path,
      query,
      status: response.status(),
      isHtml: headers["content-type"]?.includes("text/html") ?? false,
      isFallback: FALLBACK_HEADER in headers,
      asksForHtml: request.headers().accept?.includes("text/html") ?? false,
    };
    if (type === "document") this.#onDocument(request, answer);
    if (answer.status >= 400 && DATA_REQUESTS.includes(type)) this.#refusals.push(performance.now());
    if (answer.status === 504 && type === "script" && this.#serving === "running") {
      // This is Vite's answer for a dependency that it has since bundled again.
      this.dropped = `GET ${path}`;
    } else {
      this.#answers.push({ answer, response, step: this.step });
    }
  }

  #onDocument(request: Request, answer: Answer): void {
    this.document = answer;
    // The requests of a page that has been left may never be reported as ended.
    for (const other of this.#pending.keys()) if (other !== request) this.#pending.delete(other);
  }

  #onFailure(request: Request): void {
    this.#pending.delete(request);
    this.#lostRequest = true;
    const reason = request.failure()?.errorText ?? "";
    const type = request.resourceType();
    const url = URL.parse(request.url());
    if (!url?.protocol.startsWith("http") || reason.includes("ERR_ABORTED")) return;

    if (!this.#isOwn(request)) {
      if (!TYPED_MARK.test(url.href)) this.unreachableHosts.add(url.host);
      if (type === "script") this.#missesOutsideScript = true;
      if (type === "script" || DATA_REQUESTS.includes(type)) this.#refusals.push(performance.now());
    } else if (reason.includes("ERR_TOO_MANY_REDIRECTS")) {
      this.#problems.push({ message: `The server redirects ${url.pathname} without end.`, isOfServer: true });
    } else if (NO_CONNECTION.test(reason)) {
      // A server that is alive may cut a stream, or an upload that is too large.
      const isCode = CODE_REQUESTS.includes(type);
      if (isCode || reason.includes("REFUSED")) this.dropped = `${request.method()} ${url.pathname}`;
    }
  }

  /** The paths of the app's code that the server has yet to deliver. */
  pendingCode(): string[] {
    return [...this.#pending.keys()]
      .filter((request) => this.#isOwn(request) && CODE_REQUESTS.includes(request.resourceType()))
      .map((request) => new URL(request.url()).pathname);
  }

  get awaitsServer(): boolean {
    return [...this.#pending.keys()].some((request) => this.#isOwn(request));
  }

  /** Waits for the requests that are under way now, and says whether there were any. */
  async drain(): Promise<boolean> {
    const isAwaited = (request: Request) =>
      performance.now() - (this.#pending.get(request) ?? -Infinity) < DATA_WAIT_MS;
    const awaited = [...this.#pending.keys()].filter(isAwaited);
    while (awaited.some(isAwaited)) await sleep(5);
    return awaited.length > 0;
  }

  circumstancesAt(time: number): Circumstances {
    return {
      lostRequest: this.#lostRequest,
      missesOutsideScript: this.#missesOutsideScript,
      // The two kinds of event come by different ways, so a refusal may be heard of a little after its result.
      followsRefusal: this.#refusals.some((refusal) => time - refusal < REFUSAL_WINDOW_MS && refusal - time < 500),
    };
  }

  /** Judges the answers that have come since the last call. */
  async takeProblems(): Promise<Problem[]> {
    const problems = this.#problems.splice(0);
    for (const { answer, response, step } of this.#answers.splice(0)) {
      const key = `${answer.type} ${answer.path}`;
      if (answer.isHtml && SNIFFED.includes(answer.type)) answer.isHtml = !(await isBinary(response));
      const wasServed = this.#served.has(key);
      const isPage = this.pagePaths.has(answer.path);
      const problem = problemWith(answer, { serving: this.#serving, step, wasServed, isPage });
      if (!problem && answer.status < 400) this.#served.add(key);
      if (!problem) continue;
      if (answer.status >= 500 && (await this.#lacksNetwork(response))) this.unreachableHosts.add(SERVERS_HOST);
      else problems.push(problem);
    }
    this.#refusals = this.#refusals.slice(-50);
    if (this.#pending.size === 0) this.#logBefore = this.#app.log();
    return problems;
  }

  /** Whether the server failed because it could not reach an outside host, which it could once published. */
  async #lacksNetwork(response: Response): Promise<boolean> {
    const [body] = await Promise.all([
      within(
        1_000,
        response.text().catch(() => ""),
      ),
      sleep(LOG_DELAY_MS),
    ]);
    const log = this.#app.log();
    const newLog = log.startsWith(this.#logBefore) ? log.slice(this.#logBefore.length) : log.slice(-2_000);
    const evidence = `${body === TIMED_OUT ? "" : body}\n${newLog}`;
    const { pathname } = new URL(response.url());
    if (SERVER_OFFLINE.test(evidence) && !LOCAL_REFUSAL.test(evidence)) this.#offlinePaths.add(pathname);
    return this.#offlinePaths.has(pathname);
  }
}

async function isBinary(response: Response): Promise<boolean> {
  const body = await within(
    DATA_WAIT_MS,
    response.body().catch(() => undefined),
  );
  return body !== TIMED_OUT && !!body?.includes(0);
}
