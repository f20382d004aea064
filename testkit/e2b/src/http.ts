// Routing, replies and errors in E2B's shapes.

import type { IncomingMessage, ServerResponse } from "node:http";

export type Reply = { status: number; body?: unknown; headers?: Record<string, string> };

/** A pattern for `METHOD /path`, and a handler that is given the pattern's groups. */
export type Route = [RegExp, (request: IncomingMessage, ...groups: string[]) => Reply | Promise<Reply>];

export class Refusal extends Error {
  readonly reply: Reply;

  constructor(status: number, message: string, details: object = {}) {
    super(message);
    this.reply = { status, body: { code: status, message, ...details } };
  }
}

export function replyTo(error: unknown): Reply {
  return (error instanceof Refusal ? error : new Refusal(500, String(error))).reply;
}

export function send(response: ServerResponse, { status, body, headers }: Reply): void {
  response.writeHead(status, { ...(body !== undefined && { "content-type": "application/json" }), ...headers });
  response.end(JSON.stringify(body));
}

export function urlOf(request: IncomingMessage): URL {
  return new URL(`http://127.0.0.1${request.url}`);
}

export function mediaType(request: IncomingMessage): string | undefined {
  return request.headers["content-type"]?.split(";")[0];
}

export async function dispatch(routes: Route[], request: IncomingMessage): Promise<Reply> {
  const line = `${request.method} ${urlOf(request).pathname}`;
  for (const [pattern, handle] of routes) {
    const match = pattern.exec(line);
    if (match) return handle(request, ...match.slice(1));
  }
  throw new Refusal(404, `The stand-in has no route for ${line}`);
}
