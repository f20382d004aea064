// Checks JSON bodies as E2B's OpenAPI validation does: wrong types are refused, unknown fields are let through.

import type { IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { mediaType, Refusal } from "./http.ts";

export type Schema<T> = (value: unknown, name: string) => T;

function simple<T>(expected: string, fits: (value: unknown) => boolean): Schema<T> {
  return (value, name) => {
    if (!fits(value)) throw new Refusal(400, `validation error: ${name} must be ${expected}`);
    return value as T;
  };
}

const anyArray = simple<unknown[]>("an array", Array.isArray);
const anyObject = simple<Record<string, unknown>>(
  "an object",
  (value) => value instanceof Object && !Array.isArray(value),
);

export const string = simple<string>("a string", (value) => typeof value === "string");
export const boolean = simple<boolean>("a boolean", (value) => typeof value === "boolean");

export function integer(min: number, max = 2 ** 31 - 1): Schema<number> {
  const fits = (value: unknown) => typeof value === "number" && Number.isInteger(value) && value >= min && value <= max;
  return simple(`an integer from ${min} to ${max}`, fits);
}

export function matching(pattern: RegExp): Schema<string> {
  return simple(`a string that matches ${pattern}`, (value) => typeof value === "string" && pattern.test(value));
}

export function optional<T>(schema: Schema<T>): Schema<T | undefined> {
  return (value, name) => (value === undefined ? undefined : schema(value, name));
}

export function array<T>(item: Schema<T>): Schema<T[]> {
  return (value, name) => anyArray(value, name).map((each, index) => item(each, `${name}[${index}]`));
}

export function object<T>(fields: { [K in keyof T]: Schema<T[K]> }): Schema<T> {
  return (value, name) => {
    const found = anyObject(value, name);
    for (const key in fields) fields[key](found[key], `${name}.${key}`);
    return found as T;
  };
}

export const stringMap: Schema<Record<string, string>> = (value, name) =>
  Object.fromEntries(
    Object.entries(anyObject(value, name)).map(([key, each]) => [key, string(each, `${name}.${key}`)]),
  );

export function parse<T>(schema: Schema<T>, json: string): T {
  try {
    return schema(JSON.parse(json), "body");
  } catch (error) {
    throw error instanceof SyntaxError ? new Refusal(400, `Error when parsing request: ${error.message}`) : error;
  }
}

export async function readBody<T>(schema: Schema<T>, request: IncomingMessage): Promise<T> {
  if (mediaType(request) !== "application/json") throw new Refusal(400, "Content-Type must be application/json");
  return parse(schema, await text(request));
}
