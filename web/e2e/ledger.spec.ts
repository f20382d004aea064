import { text } from "node:stream/consumers";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { run } from "./support/scripts";
import { WorkspacePage } from "./support/WorkspacePage";

test("the inspector shows a job's steps, what a call sent, and the raw ledger, which can be exported", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  await model.will([run("exit 3")], ["That failed."]);
  await workspace.send("Try a command");
  await workspace.items("Job ending").getByRole("button", { name: "Job menu" }).click();
  await page.getByRole("menuitem", { name: "Inspect" }).click();

  const steps = page.getByRole("list", { name: "Timeline" }).getByRole("button");
  await expect(steps.filter({ hasText: "model.call" })).toHaveText([/1K in \(0 cached\) · 100 out/, /1K in/]);
  await expect(steps.filter({ hasText: "tool.call" })).toHaveText(/run_command exit 3.*Failed.*\d m?s$/);
  await expect(steps.filter({ hasText: "job.completed" })).toContainText("No changes");
  await expectAccessible(page);

  await test.step("the request is the very bytes that the model got", async () => {
    const [, sent = "none"] = await model.requests();
    const secondCall = steps.filter({ hasText: "model.call" }).last();
    const answered = page.waitForResponse("**/request?call=*");
    await secondCall.press("Enter");
    expect(await (await answered).json()).toMatchObject({ body: sent });
    await expect(page.getByText("Matches the recorded hash", { exact: true })).toBeVisible();
    await expectAccessible(page);
    await workspace.button("Exact bytes").click();
    await expect(page.getByRole("textbox", { name: "What the model was sent" })).toContainText(sent.slice(0, 200));
    await page.keyboard.press("Escape");
    await expect(secondCall).toBeFocused();
  });

  await test.step("the ledger has every event", async () => {
    await workspace.pick("Showing", "The whole ledger");
    const rows = page.getByRole("list", { name: "Ledger" }).getByRole("button");
    await expect(async () => {
      expect(await rows.locator("code").allTextContents()).toEqual((await session.events()).map(({ type }) => type));
    }).toPass();
    await rows.filter({ hasText: "user.message" }).click();
    await expect(page.getByRole("textbox", { name: "Events" })).toContainText('"text": "Try a command"');
    await page.keyboard.press("Escape");
  });

  await test.step("the session is exported as a zip, a bundle and a ledger", async () => {
    await workspace.chooseFromProjectMenu("Export");
    await expectAccessible(page);
    const beginnings = { Zip: /^PK/, "Git bundle": /^# v\d git bundle/, Ledger: new RegExp(`^{.*${session.id}`) };
    for (const [name, beginning] of Object.entries(beginnings)) {
      const download = page.waitForEvent("download");
      await workspace.link(new RegExp(`^${name}`)).click();
      expect(await text(await (await download).createReadStream())).toMatch(beginning);
    }
  });
});

test("a long project is summarized, and then stopped by its cap", async ({ page, meteredSiesta: siesta, model }) => {
  const { url, session } = await siesta.createProject();
  const workspace = await WorkspacePage.open(page, url);

  await test.step("the summary is an item of its own, and no reply", async () => {
    const long = ["Many words. ".repeat(625)];
    await model.will(long, long, long, ["Objective: three wishes."], ["Granted."]);
    for (const wish of ["One", "Two", "Three", "Four"]) await workspace.send(wish);
    await session.ended("unverified", "unverified", "unverified", "unverified");
    await workspace.button("Summarized 2 earlier turns").click();
    const [compacted] = await session.payloads("context.compacted");
    await expect(workspace.transcript.getByRole("figure", { name: "Summary" })).toHaveText(
      compacted?.summary ?? "none",
    );
    await expect(workspace.items("Agent").filter({ hasText: compacted?.summary })).toHaveCount(0);
  });

  await test.step("the settings show the spend, and refuse what is not an amount", async () => {
    await workspace.chooseFromProjectMenu("Mode and caps");
    await expect(page.getByText("Spent so far")).toContainText("$0.50");
    await page.getByRole("radio", { name: /^Ask/ }).check();
    await page.getByLabel("Job cap").fill("2");
    await page.getByLabel("Project cap").fill("half");
    await workspace.button("Save").click();
    await expect(page.getByRole("alert")).toBeVisible();
    await expectAccessible(page);
    await page.getByLabel("Project cap").fill("$0.45");
    await page.keyboard.press("Enter");
    await expect(workspace.button("Mode: Ask")).toBeVisible();
    await expect(workspace.transcript).toContainText("Ask mode, job cap $2.00, project cap $0.45");
  });

  await test.step("the cap stops the next call until it is removed", async () => {
    await workspace.send("Five");
    await expect(workspace.items("Failed turn")).toContainText("$0.45");
    expect(await model.requests()).toHaveLength(5);
    await workspace.chooseFromProjectMenu("Mode and caps");
    await page.getByLabel("Project cap").clear();
    await workspace.button("Save").click();
    await model.will(["Granted."]);
    await workspace.button("Try again").click();
    await expect(workspace.status).toHaveText("No changes");
    expect(await session.payloads("project.configured")).toEqual([
      { mode: "ask", jobCapUsd: 2, projectCapUsd: 0.45 },
      { mode: "ask", jobCapUsd: 2, projectCapUsd: null },
    ]);
  });
});
