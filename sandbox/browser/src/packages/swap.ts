// Replaces files in the project for as long as a native tool runs, since its reads cannot be redirected.
// A journal lets a second process, or else the next command, put them back if this one is killed.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import type { Project } from "./project.ts";
import type { Contents } from "./stand-ins.ts";

interface Journal {
  /** The process that made the swap. */
  owner: number;
  /** The contents are in base64, and absent for a file that is. */
  files: { file: string; original?: string; standIn?: string }[];
}

function journalOf(root: string): string {
  return path.join(tmpdir(), `packages-${createHash("sha256").update(root).digest("hex").slice(0, 16)}.json`);
}

function read(file: string): string | undefined {
  return existsSync(file) ? readFileSync(file, "base64") : undefined;
}

function write(file: string, content: string | undefined): void {
  if (content === read(file)) return;
  if (content === undefined) rmSync(file);
  else writeFileSync(file, content, "base64");
}

function restore(journal: string, when: "always" | "unless edited"): void {
  if (!existsSync(journal)) return;
  for (const { file, original, standIn } of (JSON.parse(readFileSync(journal, "utf8")) as Journal).files) {
    if (when === "always" || read(file) === standIn) write(file, original);
  }
  rmSync(journal, { force: true });
}

/** Gives the function that puts the files back. */
export function swap(project: Project, contents: Contents): () => void {
  const journal = journalOf(project.root);
  // A command inside an install script leaves the outer command's swap alone.
  if (contents.size === 0 || existsSync(journal)) return () => {};
  const files = [...contents].map(([name, content]) => ({
    file: project.path(name),
    original: read(project.path(name)),
    standIn: content === undefined ? undefined : Buffer.from(content).toString("base64"),
  }));
  writeFileSync(`${journal}.new`, JSON.stringify({ owner: process.pid, files } satisfies Journal));
  renameSync(`${journal}.new`, journal);
  // The shell's input ends when this process does, however that happens.
  const words = ["-c", 'read -r _; exec "$@"', "sh", process.execPath, import.meta.filename, journal];
  const keeper = spawn("/bin/sh", words, { detached: true, stdio: ["pipe", "ignore", "ignore"] });
  for (const { file, standIn } of files) write(file, standIn);
  return () => {
    restore(journal, "always");
    keeper.kill("SIGKILL");
  };
}

/** Undoes a swap whose sandbox was stopped. A file that has been edited since is kept. */
export function recoverSwap(root: string): void {
  const journal = journalOf(root);
  if (!existsSync(journal)) return;
  const { owner } = JSON.parse(readFileSync(journal, "utf8")) as Journal;
  // A new sandbox may have given the number to another process.
  const command = Buffer.from(read(`/proc/${owner}/cmdline`) ?? "", "base64").toString();
  if (owner === process.pid || !command.includes(path.dirname(import.meta.dirname))) restore(journal, "unless edited");
}

if (import.meta.main && process.argv[2]) restore(process.argv[2], "always");
