// Small pieces of the sentences in a report.

import { stripVTControlCharacters } from "node:util";

const MIN_SECRET_LENGTH = 8;

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, valueAround(text, length - 1).start)}…` : text;
}

export function tail(text: string, length: number): string {
  return text.length > length ? `…${text.slice(valueAround(text, text.length + 1 - length).end)}` : text;
}

/** Siesta hides an environment value only where it stands whole, so no cut may go through one. */
function valueAround(text: string, cut: number): { start: number; end: number } {
  const span = { start: cut, end: cut };
  for (const line of Object.values(process.env).flatMap((value = "") => value.split("\n"))) {
    const start = text.indexOf(line, cut - line.length + 1);
    if (line.length < MIN_SECRET_LENGTH || start === -1 || start >= cut) continue;
    span.start = Math.min(span.start, start);
    span.end = Math.max(span.end, start + line.length);
  }
  return span;
}

export function messageOf(error: unknown): string {
  return stripVTControlCharacters(error instanceof Error ? error.message : String(error));
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
