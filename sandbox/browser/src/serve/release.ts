// Lays out what a live app would be given, if package.json names that in `siesta.files`.

import { chmodSync, cpSync, existsSync, lstatSync, mkdtempSync, readdirSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { readManifest } from "../npm.ts";
import { DoesNotStart } from "./app.ts";

export interface Release {
  folder: string;
  /** Variables that keep the checkout's packages out of reach. */
  env: NodeJS.ProcessEnv;
  /** Says how the app is run, for a model whose app does not start. */
  description: string;
  remove(): void;
}

export function inCheckout(): Release {
  return { folder: process.cwd(), env: {}, description: "in a clean checkout", remove: () => {} };
}

/** A project that declares nothing is run in its checkout. */
export function layOutRelease(): Release {
  const files = declaredFiles();
  if (!files) return inCheckout();

  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), "siesta-release-")));
  // A link keeps its text, so that a relative one cannot lead back to the checkout.
  for (const name of ["package.json", ...files]) {
    cpSync(name, path.join(folder, name), { recursive: true, verbatimSymlinks: true });
  }
  setAccess(folder, "read-only");
  const programs = (process.env.PATH ?? "").split(":").filter((entry) => !entry.includes("node_modules"));
  return {
    folder,
    env: { PATH: programs.join(":"), NODE_PATH: undefined },
    description: `in a read-only folder that holds only package.json and its \`siesta.files\` (${files.join(", ")})`,
    remove() {
      if (existsSync(folder)) setAccess(folder, "writable");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

function declaredFiles(): string[] | undefined {
  const files = readManifest().siesta?.files;
  if (files === undefined) return undefined;
  if (!Array.isArray(files) || !files.every(isPlainPath)) {
    throw new DoesNotStart(
      "`siesta.files` in package.json has to be a list of plain paths inside the project, with no globs, " +
        `such as ["dist"]. It is ${JSON.stringify(files)}.`,
    );
  }
  const missing = files.filter((name) => !existsSync(name));
  if (missing.length > 0) {
    throw new DoesNotStart(
      `\`siesta.files\` in package.json names what the build did not leave: ${missing.join(", ")}`,
    );
  }
  return files;
}

function isPlainPath(name: unknown): name is string {
  if (typeof name !== "string" || path.isAbsolute(name) || /[*?]/.test(name)) return false;
  return !name.split("/").includes("..") && path.resolve(name) !== process.cwd();
}

function setAccess(file: string, access: "writable" | "read-only"): void {
  const stats = lstatSync(file);
  if (stats.isSymbolicLink()) return;
  chmodSync(file, access === "writable" ? stats.mode | 0o200 : stats.mode & ~0o222);
  if (!stats.isDirectory()) return;
  for (const name of readdirSync(file)) setAccess(path.join(file, name), access);
}
