// Copies the kit's `files/` into the project, and whichever of the template's components it lacks.
// In the repository, the kit's `template/` is made of links to the template's own files.

import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { textOf } from "./configs.ts";

/** It is written last, so a project that has it has everything. */
export const LAST_FILE = "server/kit/main.ts";
const COMPONENTS = "src/components/ui";
/** The first template lacked these, so a project may have made others with the same names. */
const LATER_COMPONENTS = /\b(Confirm|FilePicker|Nav|Table|Toast)\b/;

/** The template has these files too. Each is replaced only if it is still the template's, and this is said if not. */
const REPLACED: Record<string, string> = {
  "src/App.tsx": "Put its pages inside <AppShell>, as below, in place of any router of its own.",
  "playwright.config.ts": "Its webServer has to run `npm start` with a throwaway DATA_DIR.",
  Dockerfile: "It has to run `npm start`, and keep DATA_DIR on a volume.",
};

function filesIn(folder: string): string[] {
  const names = readdirSync(folder, { recursive: true, encoding: "utf8" });
  return names.filter((name) => statSync(path.join(folder, name)).isFile());
}

function differs(name: string, folder: string): boolean {
  return existsSync(name) && textOf(name) !== textOf(path.join(folder, name));
}

function copy(name: string, folder: string): void {
  mkdirSync(path.dirname(name), { recursive: true });
  // A true copy would be read-only, as the original is.
  writeFileSync(name, readFileSync(path.join(folder, name)));
}

export function conflicts(kit: string): string[] {
  const files = path.join(kit, "files");
  return filesIn(files).filter((name) => !(name in REPLACED) && differs(name, files));
}

export function addFiles(kit: string): string[] {
  const files = path.join(kit, "files");
  const notes = [];
  for (const name of filesIn(files).filter((each) => each !== LAST_FILE)) {
    const isUsersWork = differs(name, files) && differs(name, path.join(kit, "template"));
    if (isUsersWork) notes.push(`TO DO: your ${name} was kept. ${REPLACED[name]} See ${path.join(files, name)}`);
    else copy(name, files);
  }
  copy(LAST_FILE, files);
  return notes;
}

export function addComponents(kit: string): string[] {
  const template = path.join(kit, "template");
  const index = path.join(COMPONENTS, "index.ts");
  for (const name of [".dockerignore", "src/lib/cn.ts"]) {
    if (!existsSync(name)) copy(name, template);
  }

  const notes = [];
  const originals = filesIn(path.join(template, COMPONENTS));
  for (const line of textOf(path.join(template, index)).trim().split("\n")) {
    const module = line.match(/"\.\/(\w+)"/)?.[1] ?? "";
    const name = path.join(COMPONENTS, originals.find((file) => path.parse(file).name === module) ?? "");
    const own = [".ts", ".tsx"].map((extension) => path.join(COMPONENTS, module + extension)).find(existsSync);
    if (!own) copy(name, template);
    else if (LATER_COMPONENTS.test(module) && differs(own, template)) {
      notes.push(`Kept your ${own}. The kit's pages expect what ${path.join(template, name)} exports.`);
      continue;
    }
    const exports = textOf(index);
    if (!exports.includes(`"./${module}"`)) appendFileSync(index, `${/[^\n]$/.test(exports) ? "\n" : ""}${line}\n`);
  }
  return notes;
}
