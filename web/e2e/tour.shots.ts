// Every screen, against the real stack.

import { expect, test } from "./support/fixtures";
import { writeApp } from "./support/scripts";
import { DEVICES, shoot } from "./support/shoot";
import { WorkspacePage } from "./support/WorkspacePage";

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    test.use(options);

    test("tour", async ({ page, plainSiesta: siesta, model }) => {
      const workspace = new WorkspacePage(page);
      async function shootDialog(name: string) {
        await expect(page.getByRole("dialog")).toBeVisible();
        await shoot(page, name);
        await page.keyboard.press("Escape");
      }

      await page.goto(siesta.url);
      await page.getByLabel("Email").waitFor();
      await shoot(page, "sign-in");
      await page.goto(siesta.signInLink);
      await workspace.button("Run the demo").waitFor();
      await shoot(page, "first-run");
      await page.getByRole("radio", { name: /Chat Completions/ }).click();
      await page.getByLabel("Address").fill(model.url);
      await page.getByLabel("Model", { exact: true }).fill("scripted");
      await workspace.button("Check and connect").click();
      await page.getByRole("alert").waitFor();
      await shoot(page, "key-refused");

      await workspace.button("Run the demo").click();
      await expect(workspace.status).toHaveText("Verifying");
      await shoot(page, "demo");
      const demoUrl = page.url();
      await workspace.setVisibility("hidden");
      await expect(workspace.status).toHaveText("Verified");
      await siesta.connect(model);
      await page.reload();
      await expect(workspace.card).toBeVisible();
      await workspace.app.locator("h1").waitFor({ state: "attached" });
      await shoot(page, "coming-back");

      await workspace.button("Job history").click();
      await shootDialog("history");
      await workspace.link("Diffs").click();
      await page.locator(".diff").first().waitFor();
      await shoot(page, "diffs");
      await workspace.link("Code").click();
      await workspace.link("App.tsx").waitFor();
      await shoot(page, "files");
      await workspace.link("App.tsx").click();
      await page.locator(".cm-line").first().waitFor();
      await shoot(page, "code");
      await workspace.link("Preview").click();
      if (device === "desktop") {
        await workspace.button("Phone width").click();
        await workspace.button("Collapse the chat").click();
      }
      await shoot(page, "preview");
      await workspace.chooseFromProjectMenu("Put away");
      await workspace.button("Resume").waitFor();
      await shoot(page, "put-away");

      await page.goto((await siesta.createProject()).url);
      await workspace.transcript.waitFor();
      await shoot(page, "blank");
      await model.will({ status: 400, message: "This model is retired." });
      await workspace.composer.fill("A page that greets me by the time of day");
      await workspace.button("Send").click();
      await workspace.items("Job ending").waitFor();
      await shoot(page, "failure");
      await model.will(
        ["I’ll start with the heading.", writeApp('"Good afternoon"')],
        ["Now for the", model.hold().held],
      );
      await workspace.button("Try again").click();
      await workspace.transcript.getByText("Now for the").waitFor();
      await workspace.composer.fill("Then add a clock");
      await workspace.button("Queue").click();
      await workspace.button(/^Write/).click();
      await page.locator(".diff").waitFor();
      await shoot(page, "working");

      await workspace.link("All projects").click();
      await page.locator("li img").waitFor();
      await shoot(page, "home");
      await workspace.button("Project menu").last().click();
      await shoot(page, "project-menu");
      await page.getByRole("menuitem", { name: "Unattended retries" }).click();
      await shootDialog("retries");
      await workspace.button("Project menu").last().click();
      await page.getByRole("menuitem", { name: "Delete" }).click();
      await shootDialog("delete");
      await workspace.button("Settings").click();
      await page.getByRole("menuitem", { name: "Models" }).click();
      await shootDialog("models");

      await page.goto(`${siesta.url}/nowhere`);
      await page.getByRole("heading", { name: "No such page" }).waitFor();
      await shoot(page, "not-found");
      await page.routeWebSocket(/\/api\/sessions\//, (socket) => socket.close());
      await page.goto(`${demoUrl}?view=diffs`);
      await page.getByText("Reconnecting").waitFor();
      await page.locator(".diff").waitFor();
      await shoot(page, "reconnecting");
    });
  });
}
