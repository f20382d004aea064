import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { DROP_CHECKS, writeApp } from "./support/scripts";
import { Visitor } from "./support/Visitor";

const VALUE = "greetings-from-the-environment";
const KEY = "sk-live-4242-abcdef";

test("an environment value reaches the app, and stays out of the log and the code", async ({
  page,
  workspace,
  model,
  project: { session },
}) => {
  const owner = new Visitor(page);
  const heading = workspace.app.getByRole("heading");
  await model.will([writeApp('import.meta.env.VITE_GREETING ?? "Unset"'), DROP_CHECKS], ["Written."]);
  await workspace.send("Greet me from the environment");
  await session.ended("verified");
  await expect(heading).toHaveText("Unset");

  await workspace.chooseFromProjectMenu("Environment values");
  await expect(workspace.dialog).toContainText("where visitors can read it");
  await owner.submit({ Name: "not a name", Value: VALUE }, "Add value");
  await expect(owner.alert).toBeVisible();
  await owner.submit({ Name: "VITE_GREETING" }, "Add value");
  await expect(workspace.dialog.getByRole("listitem")).toContainText(["VITE_GREETING"]);
  await expect(page.getByLabel("Value", { exact: true })).toHaveValue("");
  await expectAccessible(page);
  await page.keyboard.press("Escape");
  await expect(heading).toHaveText(VALUE);
  await expect(workspace.transcript).toContainText("now has VITE_GREETING");
  expect(JSON.stringify(await session.events()) + (await owner.stored())).not.toContain(VALUE);

  await workspace.chooseFromProjectMenu("Export");
  await expect(workspace.dialog).toContainText("set VITE_GREETING");
  await page.keyboard.press("Escape");

  await test.step("a hand edit that holds a private value is refused, until that is forgotten", async () => {
    await workspace.chooseFromProjectMenu("Environment values");
    await owner.submit({ Name: "API_KEY", Value: KEY }, "Add value");
    await workspace.button("Remove API_KEY").click();
    await owner.confirm("Remove");
    await expect(workspace.dialog).toContainText("Former value of API_KEY");
    await expectAccessible(page);
    await page.keyboard.press("Escape");

    await workspace.link("Code").click();
    await workspace.button("Edit").click();
    await expect(page.getByRole("textbox", { name: "src/App.tsx" })).toBeFocused();
    await page.keyboard.insertText(`// ${KEY}\n`);
    await workspace.button("Save").click();
    await expect(owner.alert).toContainText("Line 1 holds the former value of API_KEY");
    expect(await session.payloads("change.requested")).toEqual([]);
    await workspace.link("Preview").click();

    await workspace.chooseFromProjectMenu("Environment values");
    await workspace.button("Forget the former value of API_KEY").click();
    await owner.confirm("Forget");
    await expect(workspace.dialog.getByRole("listitem")).toHaveCount(1);
    await page.keyboard.press("Escape");
  });

  await workspace.chooseFromProjectMenu("Environment values");
  await owner.submit({ Name: "VITE_GREETING", Value: "Two\nlines\n" }, "Replace value");
  await expect.poll(() => page.frames()[1]?.locator("h1").textContent()).toBe("Two\nlines");
  await workspace.button("Remove VITE_GREETING").click();
  await owner.confirm("Remove");
  await expect(workspace.dialog.getByRole("listitem")).toHaveCount(0);
  await page.keyboard.press("Escape");
  await expect(heading).toHaveText("Unset");
});
