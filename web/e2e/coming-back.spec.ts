import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { DROP_CHECKS, writeApp } from "./support/scripts";
import { WorkspacePage } from "./support/WorkspacePage";

const SEVERAL_SCREENS = "A paragraph.\n\n".repeat(60);

test("a job that ended while away earns a card at the seam, which later events leave alone", async ({
  page,
  workspace,
  project,
  model,
}) => {
  await model.will(
    [DROP_CHECKS],
    [SEVERAL_SCREENS],
    [writeApp('"Good afternoon"')],
    ["The page is written."],
    [SEVERAL_SCREENS],
    ["Later still."],
  );
  await workspace.send("Seen before leaving");
  await expect(workspace.status).toHaveText("Verified");
  await page.goto("about:blank");
  await project.send("A page that greets me");
  await project.send("Tell me about it");
  await project.idle();

  await page.goto(project.url);
  await expect(workspace.card).toBeInViewport({ ratio: 1 });
  await expect(workspace.seam).toBeInViewport();
  await expect(workspace.card.getByRole("listitem")).toHaveText([
    /greets me.*Verified/,
    /Tell me about it.*No changes/,
  ]);
  await expect(workspace.card).toContainText(/1 file changed.*Checkpoint/);
  await expect(page.locator("[data-index]", { has: workspace.seam }).locator("+ *")).toHaveText(
    "A page that greets me",
  );
  await expectAccessible(page);

  const atReturn = await workspace.card.textContent();
  await project.send("One more thing");
  await expect(page.getByRole("region", { name: "Current job" })).toHaveText(/No changes.*One more thing/);
  await expect(workspace.card).toHaveText(atReturn ?? "");
  await expect(workspace.card).toBeInViewport();

  await page.reload();
  await expect(workspace.items("Agent").last()).toHaveText("Later still.");
  await expect(workspace.items("Agent").last()).toBeInViewport();
  await expect(workspace.seam).toHaveCount(0);
});

test("mere activity in a hidden tab earns a seam and no card", async ({ workspace, model }) => {
  const [leaving, returning] = [model.hold(), model.hold()];
  await model.will(["Seen.", leaving.held, { tool: "list_files", input: {} }], ["Unseen.", returning.held]);
  await workspace.send("Look around");
  await expect(workspace.items("Agent")).toHaveText("Seen.");

  await workspace.setVisibility("hidden");
  await leaving.release();
  await expect(workspace.items("Agent")).toHaveText(["Seen.", "Unseen."]);
  await workspace.setVisibility("visible");
  await expect(workspace.seam).toBeVisible();

  await returning.release();
  await expect(workspace.status).toHaveText("No changes");
  await expect(workspace.card).toHaveCount(0);
});

test("a session never opened in this browser has no seam", async ({ page, project, model }) => {
  await model.will(["Done."]);
  await project.send("From elsewhere");
  await project.idle();
  const workspace = await WorkspacePage.open(page, project.url);
  await expect(workspace.items("Job ending")).toBeVisible();
  await expect(workspace.seam).toHaveCount(0);
});

test("a job that ends in a hidden tab notifies, and one in a visible tab doesn't", async ({
  page,
  context,
  project,
  model,
}) => {
  const titles: string[] = [];
  await context.grantPermissions(["notifications"]);
  await page.exposeFunction("notified", (title: string) => titles.push(title));
  await page.addInitScript(`window.Notification = new Proxy(Notification, {
    construct: (Real, args) => (notified(args[0]), new Real(...args)),
  })`);
  const workspace = await WorkspacePage.open(page, project.url);
  await workspace.button("Notifications").click();
  await page.getByLabel("Notify me while Siesta is open").click();
  await expect(page.getByLabel("Notify me while Siesta is open")).toBeChecked();
  await workspace.button("Close").click();

  await model.will(["Seen."], { status: 400, message: "No" });
  await workspace.send("While watching");
  await expect(workspace.status).toHaveText("No changes");
  await workspace.setVisibility("hidden");
  await project.send("While away");
  await expect.poll(() => titles).toEqual(["Siesta: Failed"]);

  await workspace.setVisibility("visible");
  await expect(workspace.card).toContainText("While away");
});
