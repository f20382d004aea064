// The screens for images, pointing, errors, publishing, environment values, import and push, against the real stack.

import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { FRAGILE_APP, keepChecks, writeFile } from "./support/scripts";
import { DEVICES, shoot } from "./support/shoot";
import { Visitor } from "./support/Visitor";
import { WorkspacePage } from "./support/WorkspacePage";

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    // The tour would press the button that throws, and these screens need that error to reach the preview.
    test.use({ ...options, rendersPages: false });

    test("shipping", async ({ page, siesta, project, model }) => {
      const workspace = new WorkspacePage(page);
      async function check(name: string) {
        await shoot(page, name);
        await expectAccessible(page);
      }
      async function checkAndClose(name: string) {
        await check(name);
        await workspace.button("Close").click();
      }
      await model.will(
        [writeFile("src/App.tsx", FRAGILE_APP), keepChecks("build")],
        ["The page is written."],
        ["That is the heading."],
      );
      await project.send("A basket");
      await project.session.ended("verified");

      await page.goto(siesta.url);
      await workspace.button("Build").waitFor();
      const picture = { name: "sketch.png", mimeType: "image/png", buffer: await page.screenshot() };
      await workspace.chooseFiles("Attach images", picture);
      await workspace.attached.waitFor();
      await check("first-image");
      await workspace.button("Import a project").click();
      await workspace.dialog.waitFor();
      await checkAndClose("import");

      await page.goto(`${project.url}?view=preview`);
      await workspace.app.getByRole("button", { name: "Count" }).click();
      await page.getByRole("region", { name: "Error in the app" }).getByRole("code").waitFor();
      await workspace.startPointing();
      await check("pointing");
      await workspace.app.getByRole("heading").click();
      await workspace.attached.waitFor();
      await workspace.chooseFiles("Attach images", picture);
      await expect(workspace.attached).toHaveCount(2);
      await workspace.composer.fill("Make this look like the sketch");
      await check("attached");
      await workspace.button("Send").click();
      await project.session.ended("verified", "unverified");

      await workspace.button("Publish").click();
      await workspace.button("Publish the latest checkpoint").click();
      await expect(workspace.dialog).toContainText("up to date");
      await checkAndClose("publish");
      await workspace.chooseFromProjectMenu("Environment values");
      await new Visitor(page).submit({ Name: "VITE_MAP_KEY", Value: "a-key-for-maps" }, "Add value");
      await workspace.dialog.getByRole("listitem").waitFor();
      await checkAndClose("environment");
      await workspace.chooseFromProjectMenu("Export");
      await checkAndClose("export");
      await workspace.chooseFromProjectMenu("Git");
      await page.getByLabel("Repository URL").waitFor();
      await checkAndClose("git");
      await check("published");
    });
  });
}
