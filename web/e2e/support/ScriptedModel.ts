import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { close, listen } from "./loopback";

export const GOOD_KEY = "scripted-key-4711";

/** A reply is its parts in order: text, a tool call, a promise that holds the stream open, or a cut connection. */
export type Part = string | { tool: string; input: object } | Promise<void> | typeof HANG_UP;
export type Reply = Part[] | { status: number; message: string; retryAfter?: number };
export const HANG_UP = Symbol("hang up");

export function hold() {
  const { promise, resolve } = Promise.withResolvers<void>();
  return { held: promise, release: resolve };
}

/** A Chat Completions server that gives the replies it was handed, in order. */
export class ScriptedModel {
  url = "";
  needsKey = true;
  /** The body of each request but the key checks. */
  readonly requests: string[] = [];
  #replies: Reply[] = [];
  #toolCalls = 0;
  readonly #server = createServer((request, response) => {
    this.#answer(request, response).catch(() => response.destroy());
  });

  async start() {
    // Closing an idle connection could race with the next call, which would then fail once.
    this.#server.keepAliveTimeout = 0;
    this.url = `${await listen(this.#server)}/v1`;
    return this;
  }

  stop() {
    close(this.#server);
  }

  will(...replies: Reply[]) {
    this.#replies.push(...replies);
  }

  async #answer(request: IncomingMessage, response: ServerResponse) {
    const reply = await this.#replyTo(request);
    if (Array.isArray(reply)) return this.#stream(reply, response);
    response.writeHead(reply.status, { "Content-Type": "application/json", "Retry-After": reply.retryAfter ?? 0 });
    response.end(JSON.stringify({ error: { message: reply.message } }));
  }

  async #replyTo(request: IncomingMessage): Promise<Reply> {
    if (request.url !== "/v1/chat/completions") return { status: 404, message: "No such route" };
    if (this.needsKey && request.headers.authorization !== `Bearer ${GOOD_KEY}`)
      return { status: 401, message: "Incorrect API key" };
    const body = await text(request);
    const { tools } = JSON.parse(body) as { tools?: { function: { name: string } }[] };
    const isKeyCheck = tools?.some((tool) => tool.function.name === "ready");
    if (isKeyCheck) return [{ tool: "ready", input: {} }];
    this.requests.push(body);
    return this.#replies.shift() ?? { status: 400, message: "The script has run out" };
  }

  async #stream(parts: Part[], response: ServerResponse) {
    const send = (data: object) => new Promise((sent) => response.write(`data: ${JSON.stringify(data)}\n\n`, sent));
    const sendDelta = (delta: object, finish_reason: string | null = null) =>
      send({ choices: [{ index: 0, delta, finish_reason }] });
    let index = 0;

    response.writeHead(200, { "Content-Type": "text/event-stream" });
    await sendDelta({ role: "assistant" });
    for (const part of parts) {
      if (part === HANG_UP) return void response.destroy();
      if (part instanceof Promise) await part;
      else if (typeof part === "string") await sendDelta({ content: part });
      else {
        const call = { name: part.tool, arguments: JSON.stringify(part.input) };
        await sendDelta({
          tool_calls: [{ index: index++, id: `call_${++this.#toolCalls}`, type: "function", function: call }],
        });
      }
    }
    await sendDelta({}, index > 0 ? "tool_calls" : "stop");
    await send({ choices: [], usage: { prompt_tokens: 1000, completion_tokens: 400 } });
    response.end("data: [DONE]\n\n");
  }
}
