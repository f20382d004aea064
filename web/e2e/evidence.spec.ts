// What the checks saw, drawn from written logs, which can hold any result without the time that a real one takes.

import { LogWriter, PASSED, picture, toured, tried } from "@/testing/LogWriter";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { withReplay } from "./support/ReplayServer";
import { WorkspacePage } from "./support/WorkspacePage";

const CORRECTED = "A repair corrected a test that this job wrote: e2e/totals.e2e.ts.";
const FLOWS = ["Adds an expense", "Shows a total", "Deletes an expense"].map((title) => tried(title));
const PAGES = ["/", "/report", "/settings"].map((title) => tried(title));

const committed = () => new LogWriter().start("Track my spending").edit("src/App.tsx").commit();

test("the transcript shows what the agent and a failed tour saw", async ({ page }) => {
  const writer = new LogWriter().start("Track my spending");
  writer.tool("run_command", { command: "browse 'goto /'" }).toolResult("run_command", "").look("shot.png");
  const advice = ["At phone size, / scrolls sideways."];
  writer.commit().verify(toured([], { outcome: "failed", output: "It is blank.", picture: picture("blank"), advice }));

  await withReplay(writer, async (url) => {
    const workspace = await WorkspacePage.open(page, url);
    const verifier = workspace.items("Verifier");
    await expect(workspace.button(/^Use the app in a browser/)).toBeVisible();
    await expect(workspace.transcript.getByRole("img", { name: "shot.png" })).toHaveAttribute("loading", "lazy");
    await expect(verifier.getByRole("list", { name: "Checks" })).toContainText(/Preview passed\s*Tour failed$/);
    await expect(verifier.getByRole("list", { name: "Advice" })).toHaveText(advice);
    await expectAccessible(page);

    const thumbnail = workspace.button("Picture: The tour of the app failed");
    await thumbnail.click();
    await expect(workspace.dialog.getByRole("img")).toHaveAttribute("src", "/api/sessions/session/images/blank");
    await page.keyboard.press("Escape");
    await expect(thumbnail).toBeFocused();
  });
});

test("the ending and the return card list what was tried, and fold only what passed", async ({ page }) => {
  const writer = committed();
  await withReplay(writer, async (url) => {
    const workspace = await WorkspacePage.open(page, url);
    await expect(workspace.link("View diff")).toBeVisible();
    await expect.poll(() => page.evaluate(() => Object.keys(localStorage).join())).toContain("seen");
    await page.goto("about:blank");
    const flows = [...FLOWS, tried("Edits an expense"), tried("Exports a file", "absent")];
    writer.warn("tests_corrected", CORRECTED).verify(toured(flows, { tried: PAGES }));
    writer.checkpoint().end("verified");
    await page.goto(url);

    for (const place of [workspace.card, workspace.items("Job ending")]) {
      const evidence = place.getByRole("region", { name: "What was tried" });
      const rows = evidence.getByRole("listitem");
      await expect(evidence).toContainText(CORRECTED);
      await expect(rows).toHaveText([/^Adds/, /^Shows/, /^Deletes/, /^Edits/, "Exports a file skipped"]);
      await evidence.getByRole("button", { name: "Show 3 more" }).click();
      await expect(rows).toHaveCount(8);
      await expect(rows.last()).toHaveText("/settings passed");
      await expect(evidence.getByRole("button", { name: /^Picture: / })).toHaveCount(7);
    }
    await expectAccessible(page);
  });
});

test("an old log claims no more than was checked", async ({ page }) => {
  await withReplay(committed().verify(PASSED).checkpoint().end("verified"), async (url) => {
    const workspace = await WorkspacePage.open(page, url);
    await expect(workspace.items("Verifier")).toContainText("First screen passed");
    await expect(workspace.items("Job ending")).toContainText("Only the first screen was opened.");
  });
});

test("checks that could not be run are offered again, free, and only once at a time", async ({ page }) => {
  const writer = committed().failToVerify();
  await withReplay(writer, async (url, publish) => {
    const keys: (string | undefined)[] = [];
    await page.route("**/check", (route) => {
      keys.push(route.request().headers()["idempotency-key"]);
      const accepted = { jobId: `job-${writer.head + 1}`, seq: writer.head + 1, steered: false };
      return route.fulfill({ status: 202, json: accepted });
    });
    const workspace = await WorkspacePage.open(page, url);
    await expect(workspace.checkOffer).toContainText("free");
    await expect(workspace.button("Try again")).toHaveCount(0);
    await expectAccessible(page);

    writer.start("What does it do?").reply("It tracks spending.").changeNothing().end("unverified");
    publish();
    await expect(workspace.status).toHaveText("No changes");
    await workspace.button("Check again").dblclick();
    await expect(workspace.button("Check again")).toBeDisabled();
    await workspace.chooseFromProjectMenu("Check again");
    await expect.poll(() => keys.length).toBeGreaterThan(1);
    expect([...new Set(keys)]).toEqual([expect.any(String)]);

    writer.change("check").nameLatestCommit().verify(toured(FLOWS)).checkpoint().end("verified");
    publish();
    await expect(workspace.status).toHaveText("Verified");
    await expect(workspace.checkOffer).toBeHidden();
  });
});
