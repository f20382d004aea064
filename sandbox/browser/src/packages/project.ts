// What a project's files say about its packages.

import { existsSync, globSync, readFileSync } from "node:fs";
import path from "node:path";
import { parse } from "yaml";
import { type Manifest, readManifest } from "../npm.ts";
import { messageOf } from "../text.ts";
import { ProjectFailure } from "./failure.ts";

export type Fields = Record<string, unknown>;

/** Anything but an object has no fields, so a file of the wrong shape is left for the tool to judge. */
export function fieldsOf(value: unknown): Fields {
  return typeof value === "object" && value !== null ? (value as Fields) : {};
}

export function stringOf(value: unknown): string {
  return typeof value === "string" ? value : "";
}

export function packagesOf(manifest: unknown): Record<string, string> {
  const { devDependencies, dependencies, optionalDependencies } = fieldsOf(manifest);
  const all = { ...fieldsOf(devDependencies), ...fieldsOf(dependencies), ...fieldsOf(optionalDependencies) };
  return Object.fromEntries(Object.entries(all).map(([name, range]) => [name, stringOf(range)]));
}

export class Project {
  readonly root: string;
  readonly manifest: Manifest;

  constructor(root: string) {
    this.root = root;
    this.manifest = this.has("package.json") ? this.manifestIn(".") : {};
  }

  path(...names: string[]): string {
    return path.join(this.root, ...names);
  }

  has(name: string): boolean {
    return existsSync(this.path(name));
  }

  /** A missing file reads as empty. */
  read(name: string): string {
    return this.has(name) ? readFileSync(this.path(name), "utf8") : "";
  }

  settings(name: string): Fields {
    try {
      return fieldsOf(parse(this.read(name), { logLevel: "error", uniqueKeys: false }));
    } catch (error) {
      throw new ProjectFailure(`${name} cannot be read: ${messageOf(error)}`);
    }
  }

  /** The manifests of the root and of each workspace, by folder. */
  members(tool: string): Map<string, Manifest> {
    const { workspaces } = this.manifest;
    const listed = tool === "pnpm" ? this.settings("pnpm-workspace.yaml") : workspaces;
    const list = Array.isArray(listed) ? listed : fieldsOf(listed).packages;
    const patterns = (Array.isArray(list) ? list : []).map((pattern) => `${stringOf(pattern)}/package.json`);
    const excluded = patterns.filter((pattern) => pattern.startsWith("!")).map((pattern) => pattern.slice(1));
    const files = globSync(
      patterns.filter((pattern) => !/^[!/]/.test(pattern)),
      { cwd: this.root, exclude: ["**/node_modules/**", ...excluded.map((pattern) => path.normalize(pattern))] },
    );
    const folders = [".", ...files.map((file) => path.dirname(file)).sort()];
    return new Map(folders.map((folder) => [folder, folder === "." ? this.manifest : this.manifestIn(folder)]));
  }

  private manifestIn(folder: string): Manifest {
    try {
      const manifest: unknown = readManifest(this.path(folder, "package.json"));
      if (manifest !== fieldsOf(manifest) || Array.isArray(manifest)) throw new Error("It is not a JSON object.");
      return manifest as Manifest;
    } catch (error) {
      throw new ProjectFailure(`${path.join(folder, "package.json")} cannot be read: ${messageOf(error)}`);
    }
  }
}
