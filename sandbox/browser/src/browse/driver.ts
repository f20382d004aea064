// Chooses the Playwright that drives the browser.

import { createRequire } from "node:module";
import path from "node:path";
import type { Browser } from "playwright-core";
import { chromiumFlags, launch } from "../chromium.ts";

/** The first release that can print an accessibility tree is 1.49. */
const MIN_MINOR_VERSION = 49;

export interface Driver {
  browser: Browser;
  expect: unknown;
}

/** `expect` calls private methods of a page, so steps that use it get their pages from the project's Playwright too. */
export async function startDriver(steps: string): Promise<Driver> {
  if (!/\bexpect\b/.test(steps)) return { browser: await launch(), expect: undefined };
  const require = createRequire(path.resolve("package.json"));
  let version: string;
  try {
    version = (require("@playwright/test/package.json") as { version: string }).version;
  } catch {
    return withoutExpect("`expect` needs @playwright/test, which this project lacks. Run `setup-flows` first.");
  }
  if (Number(version.split(".")[1]) < MIN_MINOR_VERSION) {
    return withoutExpect(`\`expect\` needs @playwright/test 1.${MIN_MINOR_VERSION} or later, and this is ${version}.`);
  }
  const { chromium, expect } = require("@playwright/test") as typeof import("@playwright/test");
  return { browser: await chromium.launch({ executablePath: process.env.CHROMIUM, args: chromiumFlags() }), expect };
}

async function withoutExpect(reason: string): Promise<Driver> {
  const refuse = () => {
    throw new Error(reason);
  };
  return { browser: await launch(), expect: new Proxy(refuse, { get: refuse }) };
}
