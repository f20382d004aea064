// Filters and pages the list of sandboxes.

import { Refusal } from "./http.ts";
import type { Sandbox } from "./sandbox.ts";
import { integer, matching } from "./schema.ts";

function unescape(text: string): string {
  try {
    return decodeURIComponent(text.replaceAll("+", " "));
  } catch {
    throw new Refusal(400, "Error parsing metadata: invalid URL escape");
  }
}

/** E2B decodes the parameter once more as a whole, and then each key and value again. */
function parseMetadata(parameter: string): [string, string][] {
  return unescape(parameter)
    .split("&")
    .map((pair) => {
      const [key = "", value, ...rest] = pair.split("=");
      if (value === undefined || rest.length > 0) {
        throw new Refusal(400, "Error parsing metadata: invalid key value pair in query");
      }
      return [unescape(key), unescape(value)];
    });
}

/** A place in the order, so that a token still works after its sandbox is killed. */
function cursor(sandbox: Sandbox): string {
  return `${sandbox.startedAt}__${sandbox.id}`;
}

export function page(all: Sandbox[], query: URLSearchParams, cap: number): { items: Sandbox[]; nextToken?: string } {
  const metadata = query.get("metadata");
  const wanted = metadata === null ? [] : parseMetadata(metadata);
  const states = (query.get("state") ?? "running")
    .split(",")
    .map((each) => matching(/^(running|paused)$/)(each, "state"));
  const size = Math.min(cap, integer(1, 100)(Number(query.get("limit") ?? 100), "limit"));
  const token = query.get("nextToken");
  const after = token && matching(/^\d+__\w+$/)(Buffer.from(token, "base64url").toString(), "the decoded nextToken");

  const found = (states.includes("running") ? all : [])
    .filter((sandbox) => wanted.every(([key, value]) => sandbox.settings.metadata?.[key] === value))
    .filter((sandbox) => !after || cursor(sandbox) < after)
    .sort((a, b) => (cursor(a) < cursor(b) ? 1 : -1));
  const items = found.slice(0, size);
  const last = found.length > size ? items.at(-1) : undefined;
  return { items, nextToken: last && Buffer.from(cursor(last)).toString("base64url") };
}
