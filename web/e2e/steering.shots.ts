// The screens for steering and going back, against the real stack.

import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { run, writeApp } from "./support/scripts";
import { DEVICES, shoot } from "./support/shoot";
import { WorkspacePage } from "./support/WorkspacePage";

const PLAN =
  "A single page:\n\n1. Greet by the **time of day**.\n2. Keep the wording in `src/App.tsx`.\n3. Add no packages.";

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    test.use(options);

    test("steering", async ({ page, meteredSiesta: siesta, model }) => {
      test.slow();
      const project = await siesta.createProject();
      const workspace = await WorkspacePage.open(page, project.url);
      async function check(name: string) {
        await shoot(page, name);
        await expectAccessible(page);
      }
      async function checkAndClose(name: string) {
        await check(name);
        await page.keyboard.press("Escape");
      }
      async function write(message: string, button: string) {
        await workspace.composer.fill(message);
        await workspace.button(button).click();
      }
      const showChat = () => device === "phone" && workspace.link("Chat").click();

      const working = model.hold();
      await model.will(
        [PLAN],
        ["I’ll check the date first.", run("date +%H", [new URL(model.url).host])],
        ["Writing the page.", working.held, writeApp('"Good afternoon"')],
        ["The page is written."],
        ["It has a clock already."],
      );
      await workspace.pick("Mode", "Plan");
      await write("A page that greets me by the time of day", "Send");
      await expect(workspace.status).toHaveText("Planned");
      await check("plan");
      await workspace.button("Mode: Plan").click();
      await checkAndClose("modes");
      await workspace.button("Accept and build").click();
      await workspace.button("Allow").waitFor();
      await check("approval");
      await page.getByLabel("Reason for denying").fill("Use the browser’s clock");
      await workspace.button("Deny").click();
      await workspace.transcript.getByText("Writing the page.").waitFor();
      await write("Make it teal", "Steer");
      await write("Then add a clock", "Queue");
      await workspace.composer.fill("And one more thing");
      await workspace.button("Withdraw").waitFor();
      await check("queue");
      await workspace.composer.clear();
      await workspace.button("Edit this message").click();
      await checkAndClose("reword");
      await working.release();
      await project.session.ended("unverified", "verified", "unverified");

      await workspace.link("Inspector").click();
      await workspace.pick("Showing", "Build the plan: A page that greets me by the time of day");
      await check("timeline");
      await workspace
        .button(/model\.call/)
        .first()
        .click();
      await page.locator(".cm-line").first().waitFor();
      await checkAndClose("request");
      await workspace.pick("Showing", "The whole ledger");
      await check("ledger");

      await workspace.link("Code").click();
      await workspace.link("Add AGENTS.md").click();
      await check("no-memory");
      await workspace.button("Write it").click();
      await page.keyboard.type("Use teal for anything that can be pressed.\nWrite dates as 26 December.");
      await siesta.call("PUT", `/sessions/${project.sessionId}/file`, { path: "notes.txt", content: "Later" });
      await project.session.ended("unverified", "verified", "unverified", "verified");
      await workspace.button("Save").click();
      await page.getByRole("alert").waitFor();
      await check("stale-edit");
      await workspace.button("Save over the latest").click();
      await project.session.ended("unverified", "verified", "unverified", "verified", "verified");
      await showChat();
      await workspace.button("Undo").waitFor();
      await workspace.button("Job menu").last().click();
      await check("job-menu");
      await page.getByRole("menuitem", { name: "Branch from here" }).click();

      await workspace.button("Session: Branch 1").waitFor();
      await workspace.chooseFromProjectMenu("Mode and caps");
      await page.getByLabel("Project cap").fill("5");
      await check("caps");
      await workspace.button("Save").click();
      await model.will(["Noted."]);
      await write("Remember that", "Send");
      await expect(workspace.status).toHaveText("No changes");
      await workspace.button("Session: Branch 1").click();
      await checkAndClose("branch");
      await workspace.chooseFromProjectMenu("Export");
      await check("export");
    });
  });
}
