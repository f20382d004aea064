import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { VERIFIED_JOB, writeApp } from "./support/scripts";
import { WorkspacePage } from "./support/WorkspacePage";

test.describe("with the page rendered", () => {
  test.use({ rendersPages: true });

  test("the preview, and then code and diffs with no sandbox", async ({ page, workspace, model }) => {
    await model.will(...VERIFIED_JOB);
    await workspace.send("A page that greets me");
    await expect(workspace.status).toHaveText("Verified");

    await test.step("the route box and the widths", async () => {
      await page.getByLabel("Route").fill("/about");
      await page.getByLabel("Route").press("Enter");
      await expect(workspace.app.getByText("Route: /about")).toBeVisible();
      await expect(workspace.link("Open in a new tab")).toHaveAttribute("href", /\.localhost:\d+\/about$/);
      await workspace.button("Phone width").click();
      await expect(page.locator("iframe")).toHaveCSS("width", "390px");
    });

    await test.step("put away, the old announcement is not shown as running", async () => {
      await workspace.chooseFromProjectMenu("Put away");
      await expect(workspace.button("Resume")).toBeVisible();
      await expect(page.locator("iframe")).toHaveCount(0);
    });

    await test.step("files and diffs still open", async () => {
      await workspace.link("Code").click();
      await expect(page.locator(".source .tok-string", { hasText: "Good afternoon" })).toBeVisible();
      await workspace.link("package.json").click();
      await expect(page.getByRole("textbox", { name: "package.json" })).toContainText('"scripts"');
      await expectAccessible(page);
      await workspace.link("Diffs").click();
      await expect(page.locator(".diff-code-insert", { hasText: "Good afternoon" })).toBeVisible();
      await expectAccessible(page);
    });

    await test.step("resuming brings the app back", async () => {
      await workspace.link("Preview").click();
      await workspace.button("Resume").click();
      await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
    });

    await test.step("its card has a screenshot and the outcome", async () => {
      await workspace.link("All projects").click();
      const card = page.getByRole("listitem").filter({ hasText: "greets me" });
      await expect(card).toContainText("Verified");
      await expect(card.locator("img")).not.toHaveJSProperty("naturalWidth", 0);
      await expectAccessible(page);
    });
  });
});

test("an edit made while the preview is loading still reaches it", async ({ page, project, model }) => {
  const styles = Promise.withResolvers<void>();
  const ending = model.hold();
  // With its styles held back, the app has fetched the old component and not yet run it.
  await page.route("**/src/index.css*", (route) => styles.promise.then(() => route.continue()));
  const fetchedOld = page.waitForResponse("**/src/App.tsx*");
  const workspace = await WorkspacePage.open(page, project.url);
  await fetchedOld;

  await model.will([writeApp('"Good afternoon"')], ["Written.", ending.held]);
  await workspace.send("A page that greets me");
  await expect(workspace.items("Agent")).toHaveText("Written.");
  styles.resolve();
  await expect(workspace.app.getByRole("heading")).toBeVisible();
  await ending.release();
  await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
});

test("a project is renamed, set to retry and deleted from its card", async ({ page, siesta }) => {
  const { projectId, url } = await siesta.createProject("Old name");
  const home = new WorkspacePage(page);
  await page.goto(siesta.url);

  await home.chooseFromProjectMenu("Rename");
  await expect(page.getByLabel("Name", { exact: true })).toBeFocused();
  await page.getByLabel("Name", { exact: true }).fill("<b>New</b> name");
  await page.keyboard.press("Enter");
  await expect(home.link("<b>New</b> name")).toBeVisible();
  await expect(home.button("Project menu")).toBeFocused();

  await home.chooseFromProjectMenu("Unattended retries");
  await page.getByRole("switch").click();
  await expect(page.getByRole("switch")).toBeChecked();
  await expect.poll(() => siesta.call("GET", `/projects/${projectId}`)).toMatchObject({ unattendedRetries: true });
  await expectAccessible(page);
  await page.keyboard.press("Escape");

  await home.chooseFromProjectMenu("Delete");
  await expectAccessible(page);
  await home.button("Delete project").click();
  await expect(home.button("Run the demo")).toBeVisible();
  await page.goto(url);
  await expect(page.getByRole("heading", { name: "No such project" })).toBeVisible();
});

test("a chosen theme overrules the system's, and outlasts a reload", async ({ page, siesta }) => {
  const background = () => page.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto(siesta.url);
  const dark = await background();
  await page.emulateMedia({ colorScheme: "light" });
  await expect.poll(background).not.toBe(dark);

  await page.getByRole("button", { name: "Settings" }).click();
  await page.getByRole("menuitemradio", { name: "Dark" }).click();
  await page.reload();
  await expect.poll(background).toBe(dark);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true });

  test("one view shows at a time, and the job's status follows", async ({ page, workspace, model }) => {
    await model.will(["a-word-far-wider-than-the-screen".repeat(5)]);
    await workspace.composer.fill("Say something wide");
    await expect(workspace.button(/^Model: /)).toBeVisible();
    await workspace.button("Send").tap();
    await expect(workspace.status).toHaveText("No changes");
    expect(await workspace.transcript.evaluate((list) => list.scrollWidth - list.clientWidth)).toBe(0);
    await expectAccessible(page);

    await workspace.link("Code").tap();
    await expect(workspace.transcript).toBeHidden();
    await expect(workspace.status).toHaveText("No changes");
    await workspace.link("App.tsx").tap();
    await expect(page.getByRole("textbox", { name: "src/App.tsx" })).toContainText("export default");
    await expectAccessible(page);
  });
});
