// Typed calls to the server.

import { type ClientResponse, hc } from "hono/client";
import type { Api } from "../../server/kit/app.ts";

export const api = hc<Api>("/api");

/** Its message is written for the visitor. */
export class ApiError extends Error {
  /** It is 0 if the server could not be reached. */
  readonly status: number;
  readonly fields: Record<string, string>;

  constructor(message: string, status: number, fields: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.fields = fields;
  }
}

type Success<Answer> =
  Answer extends ClientResponse<infer Body, infer Status, string>
    ? Status extends 200 | 201 | 202
      ? Body
      : never
    : never;

/** Gives the JSON of a request such as `api.notes.$get()`, or throws an `ApiError`. */
export async function call<Answer extends ClientResponse<unknown, number, string>>(
  request: Promise<Answer>,
): Promise<Success<Answer>> {
  const response = await request.catch(() => {
    throw new ApiError("The server could not be reached. Check your connection, and try again.", 0);
  });
  if (response.status === 204) return undefined as Success<Answer>;
  if (response.ok) return (await response.json()) as Success<Answer>;
  // A proxy's error page is no JSON.
  const body = (await response.json().catch(() => ({}))) as { error?: string; fields?: Record<string, string> };
  throw new ApiError(body.error ?? "Something went wrong. Please try again.", response.status, body.fields);
}
