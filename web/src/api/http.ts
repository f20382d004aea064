import type { ProblemDocument } from "./generated";

export class ApiError extends Error {
  /** `null` if no answer came, in which case the request may still have taken effect. */
  readonly status: number | null;
  readonly code: string | undefined;

  constructor(status: number | null, detail: string, code?: string) {
    super(detail);
    this.status = status;
    this.code = code;
  }
}

export const hasStatus = (error: unknown, status: number) => error instanceof ApiError && error.status === status;
export const hasCode = (error: unknown, code: string) => error instanceof ApiError && error.code === code;

interface Options {
  query?: Record<string, string | undefined>;
  /** A `Blob` goes as it is, and anything else as JSON. */
  body?: object;
  headers?: Record<string, string>;
}

export function apiUrl(path: string, query: Options["query"] = {}): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => entry[1] !== undefined);
  return given.length > 0 ? `/api${path}?${new URLSearchParams(given)}` : `/api${path}`;
}

/** Throws an `ApiError` whose message can be shown as it is. */
export async function request(method: string, path: string, { query, body, headers }: Options = {}) {
  const [content, type] =
    body instanceof Blob ? [body, "application/octet-stream"] : [JSON.stringify(body), "application/json"];
  const init = body ? { method, body: content, headers: { ...headers, "Content-Type": type } } : { method, headers };
  const response = await fetch(apiUrl(path, query), init).catch(() => {
    throw new ApiError(null, "Siesta can’t be reached. Check that it is running, then try again.");
  });
  if (response.ok) return response;

  const problem = (await response.json().catch(() => null)) as Partial<ProblemDocument> | null;
  const detail = problem?.detail ?? `Siesta answered with status ${response.status}. Try again.`;
  throw new ApiError(response.status, detail, problem?.code);
}

export async function requestJson<Reply>(method: string, path: string, options?: Options): Promise<Reply> {
  const response = await request(method, path, options);
  return (await response.json()) as Reply;
}
