// Small pieces of the sentences in a report.

import { stripVTControlCharacters } from "node:util";

export function clip(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1)}…` : text;
}

export function tail(text: string, length: number): string {
  return text.length > length ? `…${text.slice(1 - length)}` : text;
}

export function messageOf(error: unknown): string {
  return stripVTControlCharacters(error instanceof Error ? error.message : String(error));
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
