// What the script in the preview tells Siesta. Any code in the app can say the same, so none of it is trusted.

import type { Reference } from "@/api/generated";

const LONGEST_TEXT_BYTES = 2000;
const LONGEST_PATH_BYTES = 300;
const LONGEST_ROUTE = 2000;
const LAST_LINE = 10_000_000;

export type AppMessage =
  | { type: "ready" | "pick-ended" | "updated" }
  | { type: "route"; path: string }
  | { type: "picked" | "error"; reference: Reference };

/** `null` unless it has one of the known shapes. */
export function readAppMessage(data: unknown): AppMessage | null {
  if (typeof data !== "object" || data === null) return null;
  const { siesta: type, text, path, line } = data as Record<string, unknown>;
  switch (type) {
    case "ready":
    case "pick-ended":
    case "updated":
      return { type };
    case "route":
      return typeof path === "string" && path.length <= LONGEST_ROUTE ? { type, path } : null;
    case "picked":
    case "error": {
      const words = typeof text === "string" ? referenceText(text) : "";
      if (!words) return null;
      const place = isProjectPath(path) ? { path, line: isLine(line) ? line : null } : { path: null, line: null };
      return { type, reference: { kind: type === "error" ? "error" : "element", text: words, ...place } };
    }
    default:
      return null;
  }
}

/** As much of an app's words as the server takes in one reference. */
export const referenceText = (text: string) => clip(text, LONGEST_TEXT_BYTES).replaceAll("\0", "").trim();

/** Cuts between characters. It also mends half a surrogate pair, which the server would refuse. */
function clip(text: string, bytes: number): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(bytes));
  return text.slice(0, read).toWellFormed();
}

const isLine = (line: unknown): line is number =>
  typeof line === "number" && Number.isInteger(line) && line >= 1 && line <= LAST_LINE;

const isProjectPath = (path: unknown): path is string =>
  typeof path === "string" &&
  clip(path, LONGEST_PATH_BYTES) === path &&
  !/[\p{Cc}\p{Cf}]/u.test(path) &&
  path.split("/").every((part) => !["", ".", ".."].includes(part));
