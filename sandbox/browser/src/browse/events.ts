// Collects what happens in the visitors' pages besides what they draw: errors, failed requests and dialogs.

import type { BrowserContext, Request } from "playwright-core";
import { Sources } from "../sources.ts";
import { clip } from "../text.ts";

const MAX_KEPT = 500;
const MAX_SHOWN_OF_A_KIND = 6;
const KINDS = ["Uncaught", "Console error", "Console warning", "Request", "Dialog", "Download"] as const;
/** Each of these repeats something that is reported in another way. */
const REPEATS = /^Failed to load resource|^\[vite\] Internal Server Error/;

interface PageEvent {
  visitor: number;
  load: number;
  kind: (typeof KINDS)[number];
  text: string;
  stack?: string;
}

export class Events {
  readonly #appUrl: string;
  /** How many documents each visitor has loaded. */
  readonly #loads = new Map<number, number>();
  #events: PageEvent[] = [];

  constructor(appUrl: string) {
    this.#appUrl = appUrl;
  }

  watch(context: BrowserContext, visitor: number): void {
    const add = (kind: PageEvent["kind"], text: string, stack?: string) => {
      const load = this.#loads.get(visitor) ?? 0;
      const sameKind = this.#events.filter((event) => event.kind === kind);
      if (sameKind.length < MAX_KEPT) this.#events.push({ visitor, load, kind, text: clip(text, 400), stack });
    };
    context.on("weberror", (thrown) => {
      const { name, message, stack } = thrown.error();
      add("Uncaught", name ? `${name}: ${message}` : message, stack);
    });
    context.on("console", (message) => {
      const text = message
        .text()
        .replace(/^(%[osc]\s*)+/, "")
        .replace(/\n\s+at .*/g, "")
        .replace(/\s+/g, " ");
      if (REPEATS.test(text)) return;
      if (message.type() === "error") add("Console error", text);
      if (message.type() === "warning") add("Console warning", text);
    });
    context.on("response", (response) => {
      // The browser asks for this file by itself.
      if (response.status() < 400 || response.url().endsWith("/favicon.ico")) return;
      add("Request", `${this.#nameOf(response.request())} → ${response.status()}`);
    });
    context.on("requestfailed", (request) => {
      const reason = request.failure()?.errorText ?? "failed";
      // Leaving a page aborts its requests, and so does a download.
      if (reason === "net::ERR_ABORTED") return;
      const explained = reason === "net::ERR_NAME_NOT_RESOLVED" ? "outside hosts cannot be reached here" : reason;
      add("Request", `${this.#nameOf(request)} → ${explained}`);
    });
    context.on("dialog", (dialog) => {
      add("Dialog", `${dialog.type()} ${JSON.stringify(dialog.message())}`);
      // A handler in the steps answers first, if there is one.
      setImmediate(() => void dialog.accept(dialog.defaultValue()).catch(() => {}));
    });
    context.on("page", (page) => page.on("download", (download) => add("Download", download.suggestedFilename())));
  }

  beginLoad(visitor: number): void {
    this.#loads.set(visitor, (this.#loads.get(visitor) ?? 0) + 1);
  }

  forgetLastLoad(visitor: number): void {
    this.#events = this.#events.filter((event) => event.visitor !== visitor || event.load !== this.#loads.get(visitor));
  }

  async describe(): Promise<string> {
    const sources = new Sources(this.#appUrl);
    const lines: string[] = [];
    for (const kind of KINDS) {
      const ofKind = this.#events.filter((event) => event.kind === kind);
      const groups = [...Map.groupBy(ofKind, ({ text }) => text)];
      for (const [text, same] of groups.slice(0, MAX_SHOWN_OF_A_KIND)) {
        const visitors = [...new Set(same.map(({ visitor }) => visitor))];
        const who = this.#loads.size > 1 ? ` (visitor ${visitors.join(", ")})` : "";
        lines.push(`${kind}${who}: ${text}${same.length > visitors.length ? ` (${same.length} times)` : ""}`);
        if (same[0]?.stack) lines.push(await sources.describe(same[0].stack));
      }
      if (groups.length > MAX_SHOWN_OF_A_KIND) lines.push(`… and ${groups.length - MAX_SHOWN_OF_A_KIND} more`);
    }
    return lines.filter(Boolean).join("\n");
  }

  #nameOf(request: Request): string {
    return `${request.method()} ${clip(request.url().replace(`${new URL(this.#appUrl).origin}/`, "/"), 160)}`;
  }
}
