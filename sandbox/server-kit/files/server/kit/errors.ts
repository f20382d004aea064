// How a request is refused, and how a fault is logged. Either is answered as `{ error, fields? }`.

import { inspect } from "node:util";
import { zValidator } from "@hono/zod-validator";
import { DrizzleQueryError } from "drizzle-orm";
import type { Context, ValidationTargets } from "hono";
import { HTTPException } from "hono/http-exception";
import { routePath } from "hono/route";
import type { ContentfulStatusCode } from "hono/utils/http-status";
import type { ZodType } from "zod";

class Refusal extends HTTPException {
  fields: Record<string, string> | undefined;
}

/** Ends the request, and undoes a transaction that it is in. The visitor sees the message, and each field's beside it. */
export function refuse(status: ContentfulStatusCode, message: string, fields?: Record<string, string>): never {
  const refusal = new Refusal(status, { message });
  refusal.fields = fields;
  throw refusal;
}

/** Checks a part of the request, which the handler then gets from `c.req.valid(target)`. */
export function valid<Target extends keyof ValidationTargets, Schema extends ZodType>(target: Target, schema: Schema) {
  return zValidator(target, schema, (result) => {
    if (result.success) return;
    const fields: Record<string, string> = {};
    for (const { path, message } of result.error.issues) fields[path.join(".")] ??= message;
    refuse(400, result.error.issues[0]?.message ?? "Check what you entered.", fields);
  });
}

export function answerError(error: Error, c: Context): Response {
  if (error instanceof HTTPException) {
    return c.json({ error: error.message, fields: error instanceof Refusal ? error.fields : undefined }, error.status);
  }
  logError(`${c.req.method} ${routePath(c)}`, error);
  return c.json({ error: "Something went wrong. Please try again." }, 500);
}

/** It is one write, so that a log keeps the stack with its message. */
export function logError(what: string, error: unknown): void {
  process.stderr.write(`${what} failed: ${describe(error)}\n`);
}

function describe(error: unknown): string {
  if (!(error instanceof DrizzleQueryError)) return inspect(error);
  // Drizzle's own message quotes the query's values, which are people's data.
  return (error.stack ?? "").replace(error.message, () => `${error.cause?.message}, in: ${error.query}`);
}
