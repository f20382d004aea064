// Work that is waiting, has failed or is half typed, drawn from written logs.

import type { ModelList } from "@/api/generated";
import { LogWriter, MILESTONES } from "@/testing/LogWriter";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { png } from "./support/pictures";
import { MODELS, PROJECT, withReplay } from "./support/ReplayServer";
import { WorkspacePage } from "./support/WorkspacePage";

test("what is typed or attached outlives its tab", async ({ page, context }) => {
  const writer = new LogWriter().start("A ledger").plan(MILESTONES).pause("proposed", "Look it over.");
  await withReplay(writer, async (url) => {
    const home = new URL("/", url).href;
    const first = await WorkspacePage.open(page, url);
    await first.composer.fill("Half a message");
    await first.pick("Mode", "Ask");
    await first.button("Edit plan").click();
    await page.getByLabel("Title of milestone 2").fill("Yearly report");
    await page.goto(home);
    await page.getByLabel("Describe an app").fill("Like this");
    await first.chooseFiles("Attach images", png("sketch.png"));
    await expect(first.attached).toHaveCount(1);
    await expect(first.button("Build")).toBeEnabled();
    await page.close();

    const second = await WorkspacePage.open(await context.newPage(), url);
    await expect(second.composer).toHaveValue("Half a message");
    await expect(second.button("Mode: Ask")).toBeVisible();
    await second.button("Edit plan").click();
    await expect(second.page.getByLabel("Title of milestone 2")).toHaveValue("Yearly report");
    await second.page.goto(home);
    await expect(second.page.getByLabel("Describe an app")).toHaveValue("Like this");
    await expect(second.button("sketch.png")).toBeVisible();

    const stored = async () => JSON.stringify(await context.storageState({ indexedDB: true }));
    expect(await stored()).toContain("data:image/png");

    // A sign-out erases localStorage, and loads the page anew.
    await second.page.evaluate(() => localStorage.clear());
    await second.page.reload();
    await expect(second.page.getByLabel("Describe an app")).toHaveValue("");
    await expect.poll(stored).not.toContain("data:image/png");
  });
});

test("a silent model is named, and at 320 px every button is on the screen", async ({ page }) => {
  await page.setViewportSize({ width: 320, height: 640 });
  const writer = new LogWriter().start("A clock").call().backdate(3);
  await withReplay(writer, async (url, publish) => {
    const workspace = await WorkspacePage.open(page, url);
    const waiting = page.getByRole("region", { name: "Waiting" });
    await expect(waiting).toContainText(/Nothing new from test for \d+m.*asks again by itself/);
    await workspace.composer.fill("Make it teal");
    for (const name of ["Stop", "Steer", "Queue"]) await expect(workspace.button(name)).toBeInViewport({ ratio: 1 });

    writer.stream("Here it comes.");
    publish();
    await expect(waiting).toBeHidden();
  });
});

test("a refused key is replaced on its own model", async ({ page }) => {
  const provider = { needsKey: true, defaultUrl: "https://models.test", suggestedModels: ["other"] };
  const providers = ["anthropic", "openai"].map((name) => ({ ...provider, provider: name, label: name }));
  await page.route("**/api/models", (route) => route.fulfill({ json: { ...MODELS, providers } satisfies ModelList }));
  await withReplay(new LogWriter().start("A clock").refuseKey(), async (url) => {
    const workspace = await WorkspacePage.open(page, url);
    await expect(workspace.status).toHaveText("Failed");
    await workspace.button("Replace the key").click();
    await expect(page.getByRole("radio", { name: "openai" })).toBeChecked();
    await expect(workspace.dialog.getByLabel("Model", { exact: true })).toHaveValue("test");
    await expect(page.getByLabel("API key")).toBeFocused();
    await expectAccessible(page);
  });
});

test("a job that holds its queue up says why, and offers the key", async ({ page }) => {
  const writer = new LogWriter().start("A clock");
  writer.add("system.notice", { level: "warning", code: "key_blocks_queue", text: "The key is wrong (401)." });
  await withReplay(writer.add("job.paused", { jobId: writer.jobId, reason: "blocked" }), async (url) => {
    const workspace = await WorkspacePage.open(page, url);
    await expect(page.getByRole("article", { name: "Warning from Siesta" })).toHaveText([
      /key is wrong.*queued messages.*Continue/,
    ]);
    await workspace.button("Replace the key").click();
    await expect(page.getByRole("dialog", { name: "Models" })).toBeVisible();
  });
});

test("a project's card tells a failed job, with its cause, from a stopped one", async ({ page }) => {
  const failed = { ...PROJECT, lastOutcome: "abandoned", lastCause: "The key is wrong (401).", running: true };
  const stopped = { ...failed, projectId: "other", lastStopped: true, lastCause: null };
  await page.route("**/api/projects", (route) => route.fulfill({ json: { projects: [failed, stopped] } }));
  await withReplay(new LogWriter(), async (url) => {
    await page.goto(new URL("/", url).href);
    const cards = page.getByRole("region", { name: "Your projects" }).getByRole("listitem");
    await expect(cards).toHaveText([/key is wrong.*what to do next.*Failed/, /logStopped/]);
    await expectAccessible(page);
  });
});

test("of a revised plan only the last can be accepted, in the mode that it shows", async ({ page }) => {
  const writer = new LogWriter().propose("A clock", "1. Draw it.").propose("Make it teal", "1. Draw it in teal.");
  await withReplay(writer, async (url) => {
    await page.route("**/accept", (route) => route.fulfill({ status: 202, json: {} }));
    const workspace = await WorkspacePage.open(page, url);
    await expect(workspace.items("Plan")).toContainText(["Replaced by a later plan", "built in Auto mode"]);
    await workspace.pick("Mode", "Ask");
    await expect(workspace.items("Plan").last()).toContainText("built in Ask mode");
    const [sent] = await Promise.all([page.waitForRequest("**/accept"), workspace.button("Accept and build").click()]);
    expect(sent.postDataJSON()).toEqual({ jobId: writer.jobId, mode: "ask" });
  });
});
