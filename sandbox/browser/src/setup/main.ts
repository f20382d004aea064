// `setup-flows`: gives a project what the template has for flows, and leaves alone whatever it has already.

import { spawnSync } from "node:child_process";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { configIn } from "../flows/script.ts";
import { messageOf, tail } from "../text.ts";

/** A test holds the version, the script and the config in this folder to the template's. */
const VERSION = "1.66.1";
const SCRIPT = "playwright test --pass-with-no-tests";
const PACKAGE = "@playwright/test";
const OTHER_LOCK_FILES = ["pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

type Manifest = Partial<Record<"scripts" | "dependencies" | "devDependencies", Record<string, string>>>;

function readManifest(): Manifest {
  return JSON.parse(readFileSync("package.json", "utf8")) as Manifest;
}

function npm(...words: string[]): void {
  const { status, stderr, error } = spawnSync("npm", words, { encoding: "utf8" });
  if (status !== 0) throw new Error(`\`npm ${words.join(" ")}\` failed:\n${tail(error?.message ?? stderr, 2_000)}`);
}

function addPackage(): string {
  const { dependencies, devDependencies } = readManifest();
  const version = devDependencies?.[PACKAGE] ?? dependencies?.[PACKAGE];
  if (version) return `Kept ${PACKAGE} ${version}.`;
  npm("install", "--save-dev", "--save-exact", "--ignore-scripts", `${PACKAGE}@${VERSION}`);
  const otherLock = OTHER_LOCK_FILES.find((file) => existsSync(file));
  return `Installed ${PACKAGE} ${VERSION}.${otherLock ? ` That was with npm, so ${otherLock} may need updating.` : ""}`;
}

function addScript(): string {
  const script = readManifest().scripts?.e2e;
  if (script) return `Kept the e2e script: ${script}`;
  npm("pkg", "set", `scripts.e2e=${SCRIPT}`);
  return `Added the e2e script: ${SCRIPT}`;
}

function addConfig(): string {
  const config = configIn(".");
  if (config) return `Kept ${config}. It has to pick up e2e/*.e2e.ts, and should use $CHROMIUM and $APP_URL.`;
  // A copy would be read-only, as the original is.
  writeFileSync("playwright.config.ts", readFileSync(path.join(import.meta.dirname, "playwright.config.ts")));
  return "Wrote playwright.config.ts. Its webServer serves a Vite build: change that command for any other app.";
}

try {
  if (process.argv.length > 2) {
    console.log(`Usage: setup-flows\nAdds ${PACKAGE}, an e2e script and playwright.config.ts, where they are missing.`);
  } else {
    if (!existsSync("package.json")) throw new Error("There is no package.json here. Run this in the project's root.");
    for (const step of [addPackage, addScript, addConfig]) console.log(step());
    console.log("Write flows as e2e/NAME.e2e.ts, and run them with `npm run e2e`.");
  }
} catch (error) {
  console.log(messageOf(error));
  process.exitCode = 1;
}
