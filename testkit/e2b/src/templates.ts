// Which templates there are. One can be started if it has a folder, or once a build of it is ready.

import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import path from "node:path";
import { Refusal } from "./http.ts";

export type Template = { id: string; name: string; bin: string; ready: boolean; cpuCount: number; memoryMB: number };

export function newId(): string {
  return randomBytes(10).toString("hex");
}

/** Tags are accepted, and mean nothing here. */
function withoutTag(reference: string): string {
  const name = /^([a-z0-9_-]+)(:[a-z0-9_.-]+)?$/.exec(reference.trim().toLowerCase())?.[1];
  if (!name) throw new Refusal(400, `Invalid template reference: ${reference}`);
  return name;
}

export class Templates {
  readonly #folder: string;
  readonly #known: Template[] = [];

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** Finds a template by name or ID, whether or not it can be started. */
  get(reference: string): Template {
    const name = withoutTag(reference);
    const known = this.#known.find((template) => template.id === name || template.name === name);
    if (known) return known;
    if (existsSync(path.join(this.#folder, name))) return this.register(name);
    throw new Refusal(404, `template '${name}' not found`);
  }

  startable(reference: string): Template {
    const template = this.get(reference);
    if (template.ready || existsSync(path.join(this.#folder, template.name))) return template;
    throw new Refusal(404, `template '${template.name}' (${template.id}) has no ready build`);
  }

  register(reference: string): Template {
    const name = withoutTag(reference);
    const known = this.#known.find((template) => template.name === name);
    if (known) return known;
    const bin = path.join(this.#folder, name, "bin");
    const template = { id: newId(), name, bin, ready: false, cpuCount: 2, memoryMB: 1024 };
    this.#known.push(template);
    return template;
  }
}
