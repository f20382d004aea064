// What a page threw or logged, and which of it is no fault of the app's.

import type { CDPSession, Page } from "playwright-core";
import { type Frame, framesOf } from "../sources.ts";
import { clip } from "../text.ts";

const MAX_KEPT = 50;
const MAX_MESSAGE_LENGTH = 700;

/** How fetch, axios, media elements and `onerror = reject` report a request that got no answer. */
const NETWORK_ERROR = /Failed to fetch|Network ?Error|no supported source|Load failed|^(Progress|Error)?Event$/i;
/** What a browser raises when a request is cancelled, or a permission or a device is refused. */
const ORDINARY = new RegExp(
  [
    "ResizeObserver loop",
    "^(Abort|NotAllowed|NotReadable|Overconstrained|Canceled)Error\\b",
    "^GeolocationPositionError",
    "Requested device not found",
    "Permissions check failed",
    "^TypeError: not granted",
    "Failed to execute '(exit|request)Fullscreen'",
    "pointer lock",
    "orientation\\.lock",
    "Transition was (skipped|aborted)",
  ].join("|"),
);
/** What the language or React raises for a mistake in the code, as opposed to what an app throws on purpose. */
const MISTAKE = /^(Type|Reference|Range|URI)Error\b|Minified React error/;
const MISSING_GLOBAL = /^ReferenceError: \S+ is not defined|^TypeError: window\.\S+ is not a (function|constructor)/;

export interface Exception {
  kind: "thrown" | "rejected" | "logged";
  message: string;
  frames: Frame[];
  time: number;
  id?: number;
}

/** What the network did to the page, which may explain an exception. */
export interface Circumstances {
  /** Whether any request got no answer. */
  lostRequest: boolean;
  missesOutsideScript: boolean;
  /** Whether a request was refused, or found no network, just before. */
  followsRefusal: boolean;
}

export function isMistake({ message }: Pick<Exception, "message">): boolean {
  return MISTAKE.test(message);
}

export function isExcused(exception: Pick<Exception, "kind" | "message">, circumstances: Circumstances): boolean {
  const { kind, message } = exception;
  if (ORDINARY.test(message)) return true;
  if (circumstances.lostRequest && NETWORK_ERROR.test(message)) return true;
  if (circumstances.missesOutsideScript && MISSING_GLOBAL.test(message)) return true;
  // Passing a 401 on as a rejection is ordinary. Reading its body as if it were the data is a mistake.
  return circumstances.followsRefusal && kind !== "thrown" && !isMistake(exception);
}

interface RemoteObject {
  subtype?: string;
  className?: string;
  description?: string;
  value?: unknown;
  preview?: { properties: { name: string; value?: string }[] };
}

interface StackTrace {
  callFrames: { url: string; lineNumber: number; columnNumber: number }[];
  parent?: StackTrace;
}

function describeValue({ className, preview, description, value }: RemoteObject): string {
  if (className !== "Object" || !preview) return description ?? String(value);
  return `{ ${preview.properties.map((field) => `${field.name}: ${field.value}`).join(", ")} }`;
}

function framesOfTrace(trace: StackTrace | undefined): Frame[] {
  if (!trace) return [];
  const frames = trace.callFrames.map((at) => ({ url: at.url, line: at.lineNumber + 1, column: at.columnNumber + 1 }));
  return [...frames, ...framesOfTrace(trace.parent)];
}

function read(kind: Exception["kind"], description: string, trace: Frame[]): Exception {
  const message = clip(description.split(/\n\s+at /)[0] ?? "", MAX_MESSAGE_LENGTH);
  // The error's own stack comes first: React rethrows, so the protocol's trace can point into React.
  return { kind, message, frames: [...framesOf(description), ...trace], time: performance.now() };
}

/** A record of the exceptions of a tab's own page and workers. A frame may hold anybody's code. */
export class Exceptions {
  #list: Exception[] = [];
  /** The last of what `console.error` was given, which may explain a blank page. */
  consoleErrors: string[] = [];

  constructor(page: Page, session: CDPSession, frameId: string) {
    const otherFrames = new Set<number | undefined>();
    session.on("Runtime.executionContextsCleared", () => otherFrames.clear());
    session.on("Runtime.executionContextCreated", ({ context }) => {
      if (context.auxData?.frameId !== frameId) otherFrames.add(context.id);
    });
    session.on("Runtime.exceptionThrown", ({ exceptionDetails: details }) => {
      if (otherFrames.has(details.executionContextId)) return;
      const kind = details.text.includes("(in promise)") ? "rejected" : "thrown";
      const description = details.exception ? describeValue(details.exception) : details.text;
      const place = { url: details.url ?? "", line: details.lineNumber + 1, column: details.columnNumber + 1 };
      this.#add({ ...read(kind, description, [...framesOfTrace(details.stackTrace), place]), id: details.exceptionId });
    });
    session.on("Runtime.exceptionRevoked", ({ exceptionId }) => {
      this.#list = this.#list.filter(({ id }) => id !== exceptionId);
    });
    session.on("Runtime.consoleAPICalled", ({ type, args, executionContextId }) => {
      if (type !== "error" || otherFrames.has(executionContextId)) return;
      const text = args.map((value) => describeValue(value).split(/\n\s+at /)[0]).join(" ");
      this.consoleErrors = [...this.consoleErrors.slice(-2), clip(text, 300)];
      const error = args.find(({ subtype }) => subtype === "error");
      if (error) this.#add(read("logged", describeValue(error), []));
    });
    page.on("pageerror", ({ stack = "" }) => {
      const script = framesOf(stack)[0]?.url;
      if (page.workers().some((worker) => worker.url() === script)) this.#add(read("thrown", stack, []));
    });
  }

  #add(exception: Exception): void {
    // A flood of logging must not crowd out an exception.
    if (this.#list.filter(({ kind }) => kind === exception.kind).length < MAX_KEPT) this.#list.push(exception);
  }

  get unjudged(): readonly Exception[] {
    return this.#list;
  }

  forget(judged: readonly Exception[]): void {
    this.#list = this.#list.filter((exception) => !judged.includes(exception));
  }
}
