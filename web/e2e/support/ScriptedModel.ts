// A client of `siesta-scripted-model`, which is the stand-in that the Rust tests use, as a process.

import { spawn, type ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { scriptedModelBinary } from "./binaries";

export const GOOD_KEY = "scripted-key-4711";
export const HANG_UP = Symbol("hang up");

/** A reply is its parts in order: text, a tool call, a hold that keeps the stream open, or a cut connection. */
export type Part = string | { tool: string; input: object } | { hold: string } | typeof HANG_UP;
export type Reply = Part[] | { status: number; message: string; retryAfter?: number };

function encode(part: Part) {
  if (part === HANG_UP) return "hangUp";
  if (typeof part === "string") return { text: part };
  return "tool" in part ? { call: part } : part;
}

/** Gives the replies that it was handed, in order. Each counts 1,000 tokens in and 100 out. */
export class ScriptedModel {
  readonly #process: ChildProcess;
  readonly #controlUrl: string;

  private constructor(
    readonly url: string,
    controlUrl: string,
    process: ChildProcess,
  ) {
    this.#controlUrl = controlUrl;
    this.#process = process;
  }

  /** It takes only `GOOD_KEY`. */
  static async start() {
    const child = spawn(scriptedModelBinary(), { stdio: ["pipe", "pipe", "inherit"] });
    await once(child, "spawn");
    const { value: line = "" } = await createInterface(child.stdout)[Symbol.asyncIterator]().next();
    const [url, controlUrl] = (line as string).split(" ");
    if (!url || !controlUrl) throw new Error("The scripted model did not print its addresses.");
    const model = new ScriptedModel(url, controlUrl, child);
    await model.#control("PUT", "/key", GOOD_KEY);
    return model;
  }

  [Symbol.dispose]() {
    this.#process.stdin?.end();
  }

  async requireNoKey() {
    await this.#control("PUT", "/key", null);
  }

  async will(...replies: Reply[]) {
    const encoded = replies.map((reply) => (Array.isArray(reply) ? reply.map(encode) : reply));
    await this.#control("POST", "/replies", encoded);
  }

  /** A reply stops at the part `held` until `release` is called. */
  hold() {
    const name = randomUUID();
    const release = () => this.#control("POST", `/release/${name}`);
    return { held: { hold: name }, release };
  }

  /** The body of each request but the key checks. */
  async requests() {
    return JSON.parse(await this.#control("GET", "/requests")) as string[];
  }

  async #control(method: string, path: string, body?: unknown): Promise<string> {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch(this.#controlUrl + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`The scripted model answered ${method} ${path} with ${response.status}: ${text}`);
    return text;
  }
}
