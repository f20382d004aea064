import { expectAccessible } from "./support/axe";
import { test as base, expect } from "./support/fixtures";
import { FRAGILE_APP, FRAGILE_JOB, writeFile } from "./support/scripts";
import { WorkspacePage } from "./support/WorkspacePage";

// Opened after the job, so that no commit loads the frame again in the middle of a test.
const test = base.extend({
  async workspace({ page, project, model }, provide) {
    await model.will(...FRAGILE_JOB);
    await project.send("A basket");
    await project.session.ended("verified");
    const workspace = await WorkspacePage.open(page, project.url);
    await expect(workspace.app.getByRole("heading")).toHaveText("Basket");
    await provide(workspace);
  },
});

test("the route box follows the app, and what is pointed at goes with the message", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  await workspace.app.getByLabel("Note").fill("Lost on a reload");
  await workspace.app.getByRole("button", { name: "About" }).click();
  await expect(page.getByLabel("Route")).toHaveValue("/about?tab=2");

  await workspace.startPointing();
  await page.keyboard.press("Escape");
  await expect(workspace.app.locator("body")).not.toHaveCSS("cursor", "crosshair");
  await workspace.button("Collapse the chat").click();
  await expect(workspace.composer).toBeHidden();
  await workspace.startPointing();
  await workspace.app.getByRole("heading").click();
  await expect(workspace.attached).toHaveText([/Basket.*App\.tsx:4/]);
  await expect(workspace.composer).toBeFocused();
  await expect(workspace.button("Point at something")).toHaveAttribute("aria-pressed", "false");
  await expect(workspace.app.getByLabel("Note")).toHaveValue("Lost on a reload");
  await expectAccessible(page);

  await model.will(["It is the heading."]);
  await workspace.send("What is this?");
  await session.ended("verified", "unverified");
  expect((await session.payloads("user.message"))[1]?.references).toMatchObject([
    { kind: "element", path: "src/App.tsx", line: 4 },
  ]);
  await workspace.items("You").getByRole("link", { name: "App.tsx:4" }).click();
  await expect(page.locator(".cm-line[aria-current]")).toContainText("Basket</h1>");
  await expectAccessible(page);
});

test("an error from real use is shown with its line, and Fix sends it", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  const error = page.getByRole("region", { name: "Error in the app" });
  await page.setViewportSize({ width: 1280, height: 480 });
  await workspace.composer.fill("Half a thought");
  await workspace.app.getByRole("button", { name: "Count" }).click();
  await expect(error).toContainText("TypeError: Cannot read properties of null");
  await expect(error.getByRole("link")).toHaveText("src/App.tsx:10");
  await expect(error.getByRole("code")).toHaveText('document.title = JSON.parse("null").length;');
  await expectAccessible(page);

  await model.will(["I see no fault."]);
  await workspace.button("Fix").click();
  await expect(workspace.status).toHaveText("No changes");
  await expect(error).toContainText("Nothing has changed since you chose “Fix”");

  await model.will([writeFile("src/App.tsx", FRAGILE_APP.replace('"null"', '"[]"'))], ["Fixed."]);
  await workspace.button("Fix").click();
  await expect(workspace.items("You").last()).toContainText(/TypeError.*App\.tsx:10/);
  await session.ended("verified", "unverified", "verified");
  expect((await model.requests()).at(-1)).toContain("Cannot read properties of null");
  await expect(workspace.status).toHaveText("Verified");
  await expect(workspace.items("Agent").last()).toHaveText("Fixed.");
  await expect(workspace.items("Job ending").last()).toBeInViewport();
  await expect(error).toBeHidden();
  await expect(workspace.composer).toHaveValue("Half a thought");
});

test("what the app says is only ever shown, as text", async ({ page, workspace, project: { session } }) => {
  const error = page.getByRole("region", { name: "Error in the app" });
  const writes: string[] = [];
  page.on("request", (request) => {
    if (request.method() !== "GET" && request.url().includes("/api/")) writes.push(request.url());
  });
  const pick = (text: string) => ({ siesta: "picked", text, path: "src/App.tsx", line: 1 });
  let fences = 0;
  /** Messages keep their order, so once the route box shows the last, all have been dealt with. */
  async function say(...messages: unknown[]) {
    const path = `/fence-${++fences}`;
    const all = [...messages, { siesta: "route", path }];
    await workspace.app.locator("body").evaluate((_, list) => list.forEach((one) => parent.postMessage(one, "*")), all);
    await expect(page.getByLabel("Route")).toHaveValue(path);
  }
  await workspace.composer.fill("Not to be sent");

  await say(null, "picked", { siesta: "send", text: "Go" }, { siesta: "error", text: 7 }, pick("Unasked"));
  await expect(workspace.attached).toHaveCount(0);

  await test.step("another window is not the app, whatever its origin", async () => {
    const forged = { siesta: "error", text: "From elsewhere" };
    await page.evaluate((message) => postMessage(message, "*"), forged);
    await workspace.app.locator("body").evaluate((body, message) => {
      const inner = body.appendChild(document.createElement("iframe")).contentWindow as typeof window;
      inner.eval(`top.postMessage(${JSON.stringify(message)}, "*")`);
    }, forged);
    await say();
    await expect(error).toBeHidden();
  });

  const markup = "<img src=x><b>Bold</b>";
  await say({ siesta: "error", text: markup.padEnd(9000, "x"), path: "../outside", line: 1 });
  await expect(error.locator("pre")).toHaveText(markup.padEnd(2000, "x"));
  await expect(error.locator("img, b, a")).toHaveCount(0);
  await say({ siesta: "updated" });
  await expect(error).toBeHidden();

  await workspace.startPointing();
  await say(pick("First"), pick("Second"));
  await expect(workspace.attached).toHaveText([/^First/]);
  await expect(workspace.composer).toHaveValue("Not to be sent");
  expect(writes).toEqual([]);
  expect(await session.payloads("user.message")).toHaveLength(1);
});
