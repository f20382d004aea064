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
    throw unreachable();
  });
  if (response.ok) return response;
  throw refusal(response.status, await response.json().catch(() => null));
}

/** Posts a file, and tells `onSent` what share of it has gone, which `fetch` cannot do. */
export function upload<Reply>(url: string, body: Blob, onSent: (share: number) => void): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const call = new XMLHttpRequest();
    call.open("POST", url);
    call.setRequestHeader("Content-Type", "application/octet-stream");
    call.responseType = "json";
    call.upload.addEventListener("progress", ({ loaded, total }) => onSent(total > 0 ? loaded / total : 1));
    call.addEventListener("error", () => reject(unreachable()));
    call.addEventListener("load", () => {
      if (call.status < 300) resolve(call.response as Reply);
      else reject(refusal(call.status, call.response));
    });
    call.send(body);
  });
}

function unreachable(): ApiError {
  return new ApiError(null, "Siesta can’t be reached. Check that it is running, then try again.");
}

function refusal(status: number, body: unknown): ApiError {
  const problem = body as Partial<ProblemDocument> | null;
  return new ApiError(status, problem?.detail ?? `Siesta answered with status ${status}. Try again.`, problem?.code);
}

export async function requestJson<Reply>(method: string, path: string, options?: Options): Promise<Reply> {
  const response = await request(method, path, options);
  return (await response.json()) as Reply;
}
