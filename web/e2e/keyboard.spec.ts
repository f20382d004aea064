import type { Locator, Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";
import { WorkspacePage } from "./support/WorkspacePage";

const MOST_STOPS = 60;

// Most people have animations on, and focus must arrive all the same.
test.use({ contextOptions: { reducedMotion: "no-preference" } });

async function tabTo(page: Page, control: Locator) {
  await expect(control).toBeVisible();
  for (let stops = 0; stops < MOST_STOPS; stops++) {
    if ((await control.and(page.locator(":focus")).count()) > 0) break;
    await page.keyboard.press("Tab");
  }
  await expect(control).toBeFocused();
}

test("a project is started and looked over by keyboard alone", async ({ page, siesta, model }) => {
  const workspace = new WorkspacePage(page);
  async function choose(control: Locator) {
    await tabTo(page, control);
    await page.keyboard.press("Enter");
  }
  await model.will([{ tool: "list_files", input: {} }], ["That is all."]);
  await page.goto(siesta.url);
  await expect(workspace.button(/^Model: /)).toBeVisible();

  await tabTo(page, page.getByRole("textbox", { name: "Describe an app" }));
  await page.keyboard.type("Look around");
  await page.keyboard.press("Shift+Enter");
  await page.keyboard.type("and report");
  await page.keyboard.press("Enter");
  await expect(workspace.status).toHaveText("No changes");
  await expect(workspace.items("You")).toHaveText(/^Look around\nand report$/);

  await choose(workspace.button("List files"));
  await expect(workspace.transcript.getByRole("figure", { name: "Result" })).toContainText("package.json");

  await choose(workspace.button("Job history"));
  await expect(page.getByRole("dialog")).toBeFocused();
  await page.keyboard.press("Escape");
  await expect(workspace.button("Job history")).toBeFocused();

  await choose(workspace.link("Code"));
  await choose(workspace.link("package.json"));
  await tabTo(page, page.getByRole("textbox", { name: "package.json" }));
  await tabTo(page, workspace.composer);
});
