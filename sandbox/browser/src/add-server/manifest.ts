// What the server needs in package.json.

import { writeFileSync } from "node:fs";
import path from "node:path";
import { readManifest } from "../npm.ts";
import { addToProject } from "../packages/change.ts";

const START = "node --enable-source-maps dist/server/main.js";
const OTHER_SCRIPTS = {
  migration: "node server/kit/migrations/command.ts",
  e2e: "playwright test --pass-with-no-tests",
};
/** What the kit imports, beyond React and the tools that any version of the template has. */
const PACKAGES = {
  dependencies: [
    "@hono/node-server",
    "@hono/zod-validator",
    "@tanstack/react-query",
    "better-auth",
    "clsx",
    "drizzle-orm",
    "hono",
    "lucide-react",
    "nodemailer",
    "react-router",
    "tailwind-merge",
    "zod",
  ],
  devDependencies: ["@playwright/test", "@types/node", "drizzle-kit"],
};

export function ownStartScript(): string | undefined {
  const start = readManifest().scripts?.start;
  return start === START || /^vite\b/.test(start ?? "") ? undefined : start;
}

/** A new project has them all, so nothing is installed there. */
export async function addPackages(kit: string): Promise<string[]> {
  const template = readManifest(path.join(kit, "template/package.json"));
  const { dependencies, devDependencies } = readManifest();
  const own = { ...dependencies, ...devDependencies };
  const notes = [];
  for (const field of ["dependencies", "devDependencies"] as const) {
    const missing = [];
    for (const name of PACKAGES[field]) {
      const version = template[field]?.[name];
      if (!own[name]) missing.push(`${name}@${version}`);
      else if (own[name] !== version) notes.push(`Kept ${name} ${own[name]}. The kit was written for ${version}.`);
    }
    if (missing.length === 0) continue;
    await addToProject(field, missing);
    notes.push(`Installed ${missing.join(", ")}.`);
  }
  return notes;
}

export function addScripts(): string[] {
  const manifest = readManifest();
  const scripts: Record<string, string> = { ...manifest.scripts, start: START };
  const notes = [];
  for (const [name, command] of Object.entries(OTHER_SCRIPTS)) {
    scripts[name] ??= command;
    if (scripts[name] !== command) notes.push(`Kept your \`${name}\` script. The kit's would be: ${command}`);
  }
  if (!scripts.build?.includes("vite build")) notes.push("TO DO: the `build` script has to run `vite build`.");
  const siesta = { files: ["dist"], ...manifest.siesta };
  writeFileSync("package.json", `${JSON.stringify({ ...manifest, scripts, siesta }, null, 2)}\n`);
  return notes;
}
