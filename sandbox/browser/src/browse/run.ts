// One run of `browse`, from opening the app to the report.

import type { Page } from "playwright-core";
import { within } from "../time.ts";
import { startDriver } from "./driver.ts";
import { Events } from "./events.ts";
import { followServerLog } from "./server-log.ts";
import { compile, describeFailure, loadHelpers, runSteps } from "./steps.ts";
import { describePage } from "./view.ts";
import { type Device, Visitor } from "./visitor.ts";

const MAX_TABS = 3;

export async function browse(source: string, device: Device, timeoutMs: number): Promise<"passed" | "failed"> {
  const deadline = performance.now() + timeoutMs;
  const steps = compile(source);
  const newServerLog = followServerLog();
  const { browser, expect } = await startDriver(source);
  const events = new Events(device.url);
  const visitors: Visitor[] = [];

  async function visitor(): Promise<Page> {
    const added = await Visitor.create(browser, device, events, visitors.length + 1);
    visitors.push(added);
    await added.open();
    return added.page;
  }

  async function settle(): Promise<void> {
    await Promise.all(visitors.map((each) => each.settle()));
  }

  async function show(page: Page): Promise<void> {
    const owner = visitors.find((candidate) => candidate.page.context() === page.context());
    const name = visitors.length > 1 && owner ? `Visitor ${owner.number}` : "Page";
    console.log(`${page === owner?.page ? name : `${name}, other tab`}: ${await describePage(page)}\n`);
  }

  let outcome: "passed" | "failed" = "passed";
  try {
    const page = await visitor();
    const look = async (other = page) => {
      await settle();
      await show(other);
    };
    const helpers = await loadHelpers(source);
    await runSteps(steps, { page, visitor, look, expect, helpers }, deadline - performance.now());
  } catch (error) {
    outcome = "failed";
    console.log(`${describeFailure(error, source)}\n`);
  }

  await settle();
  const pages = visitors.flatMap(({ page }) => page.context().pages().slice(0, MAX_TABS));
  const opened = pages.filter((page) => !/^(about:blank|chrome-error:)/.test(page.url()));
  for (const page of opened) await show(page);
  const errors = (await events.describe()) || (outcome === "passed" && "The browser reported no errors.");
  console.log([errors, newServerLog()].filter(Boolean).join("\n"));
  await within(3_000, browser.close());
  return outcome;
}
