// `setup-flows`: gives a project what the template has for flows, and leaves alone whatever it has already.

import { existsSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { configIn } from "../flows/script.ts";
import { npm, readManifest } from "../npm.ts";
import { addToProject } from "../packages/change.ts";
import { messageOf } from "../text.ts";

/** A test holds the version, the script and the config in this folder to the template's. */
const VERSION = "1.66.1";
const SCRIPT = "playwright test --pass-with-no-tests";
const PACKAGE = "@playwright/test";

async function addPackage(): Promise<string> {
  const { dependencies, devDependencies } = readManifest();
  const version = devDependencies?.[PACKAGE] ?? dependencies?.[PACKAGE];
  if (version) return `Kept ${PACKAGE} ${version}.`;
  await addToProject("devDependencies", [`${PACKAGE}@${VERSION}`]);
  return `Installed ${PACKAGE} ${VERSION}.`;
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
    for (const step of [addPackage, addScript, addConfig]) console.log(await step());
    console.log("Write flows as e2e/NAME.e2e.ts, and run them with `npm run e2e`.");
  }
} catch (error) {
  console.log(messageOf(error));
  process.exitCode = 1;
}
