import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { GOOD_KEY } from "./support/ScriptedModel";
import { WorkspacePage } from "./support/WorkspacePage";

test("a newcomer signs in, connects a model and starts a project", async ({ page, plainSiesta, model }) => {
  await test.step("a wrong link and a wrong token are explained", async () => {
    await page.goto(`${plainSiesta.url}/signin?token=wrong`);
    await expect(page.getByRole("alert")).toContainText("That sign-in link didn’t work");
    await expectAccessible(page);
    await page.getByLabel("Token").fill("wrong as well");
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("alert")).not.toContainText("That sign-in link didn’t work");
    await page.getByLabel("Token").fill(plainSiesta.token);
    await page.getByRole("button", { name: "Sign in" }).click();
    await expect(page.getByRole("heading", { name: "Welcome to Siesta" })).toBeVisible();
  });

  await test.step("a wrong key is refused, and the form keeps its values", async () => {
    await page.getByRole("radio", { name: /Chat Completions/ }).click();
    await page.getByLabel("Address").fill(model.url);
    await page.getByLabel("Model", { exact: true }).fill("scripted");
    await page.getByLabel("API key").fill("not-the-key");
    await page.getByRole("button", { name: "Check and connect" }).click();
    await expect(page.getByRole("alert")).toContainText(/key/i);
    await expect(page.getByLabel("Address")).toHaveValue(model.url);
    await expectAccessible(page);
  });

  await test.step("a good key is shown only as a hint, beside the price that was given", async () => {
    await page.getByLabel("API key").fill(GOOD_KEY);
    await page.getByLabel("Input").fill("2");
    await page.getByRole("button", { name: "Check and connect" }).click();
    await expect(page.getByRole("alert")).toContainText("both input and output");
    await page.getByLabel("Output").fill("10");
    await page.getByRole("button", { name: "Check and connect" }).click();
    await page.getByRole("button", { name: "Model: scripted" }).click();
    await page.getByRole("menuitem", { name: "Manage models" }).click();
    await expect(page.getByRole("list", { name: "Connected models" })).toContainText(GOOD_KEY.slice(-4));
    await expect(page.getByRole("list", { name: "Connected models" })).toContainText("$2.00 in and $10.00 out");
    await expect(page.getByRole("dialog").getByLabel("API key")).toBeFocused();
    expect(await page.content()).not.toContain(GOOD_KEY);
    await expectAccessible(page);
    await page.keyboard.press("Escape");
  });

  await test.step("an example starts a project, which is named after it", async () => {
    await model.will(["Which plants do you have?"]);
    await page.getByRole("button", { name: "Plant diary" }).click();
    await page.getByRole("button", { name: "Build" }).click();
    await expect(new WorkspacePage(page).items("Agent")).toHaveText("Which plants do you have?");
    await expect(page.getByRole("heading", { level: 1 })).toContainText(/diary/i);
  });

  await test.step("signing out", async () => {
    await page.getByRole("button", { name: "Settings" }).click();
    await page.getByRole("menuitem", { name: "Sign out" }).click();
    await expect(page.getByLabel("Email")).toBeVisible();
  });
});

test("an Ollama model is offered by name, needs no key, and is free unless it is hosted", async ({
  page,
  freshSiesta,
  model,
}) => {
  // The real route would ask whatever Ollama this machine has.
  await page.route("**/api/models/ollama", (route) =>
    route.fulfill({ json: { reachable: true, models: ["small:1b"] } }),
  );
  await model.requireNoKey();
  await page.goto(freshSiesta.signInLink);
  await page.getByRole("radio", { name: "Ollama" }).click();
  await expect(page.getByLabel("Model", { exact: true })).toHaveValue("small:1b");
  await expect(page.getByLabel("API key")).toHaveCount(0);
  await page.getByLabel("Address").fill(model.url);
  await page.getByRole("button", { name: "Check and connect" }).click();
  await expect(page.getByRole("button", { name: "Model: small:1b" })).toBeVisible();

  await page.getByRole("button", { name: "Model: small:1b" }).click();
  await page.getByRole("menuitem", { name: "Manage models" }).click();
  await expect(page.getByRole("list", { name: "Connected models" })).toContainText("Free");
  await page.getByRole("radio", { name: "Ollama" }).click();
  await expect(page.getByLabel("Address")).toHaveValue(model.url);
  await page.getByLabel("Model", { exact: true }).fill("large:cloud");
  await page.getByRole("button", { name: "Check and connect" }).click();
  await expect(page.getByText("Assumed price: $15.00 in and $75.00 out").first()).toBeVisible();
  await expect(page.getByRole("button", { name: "Model: large:cloud" })).toBeVisible();

  await model.will(["Which plants do you have?"]);
  await page.getByRole("button", { name: "Plant diary" }).click();
  await page.getByRole("button", { name: "Build" }).click();
  const workspace = new WorkspacePage(page);
  await expect(workspace.status).toHaveText("No changes");
  await expect(workspace.transcript).toContainText("at an assumed price");
  await expect(workspace.items("Agent")).toHaveText("Which plants do you have?");
});

test("the demo runs with no key, is labelled as scripted, and then asks for a model", async ({ page, plainSiesta }) => {
  await page.goto(plainSiesta.signInLink);
  await page.getByRole("button", { name: "Run the demo" }).click();
  const workspace = new WorkspacePage(page);
  await expect(workspace.status).toHaveText("Verified", { timeout: 200_000 });
  await expect(workspace.items("Agent").last()).toContainText("Scripted");
  await expect(workspace.items("Agent").filter({ hasNotText: "Scripted" })).toHaveCount(0);
  await expect(workspace.items("Agent").last()).not.toContainText("[Scripted]");
  await expect(workspace.items("Job ending")).toContainText("Passed after 1 repair.");
  await expect(workspace.items("Job ending").getByRole("list", { name: "Tried step by step" })).toBeVisible();
  await expect(workspace.app.getByRole("textbox")).toBeVisible();

  await workspace.composer.fill("Make it blue");
  await workspace.composer.press("Enter");
  await expect(page.getByRole("dialog", { name: "Models" })).toBeVisible();
  await page.keyboard.press("Escape");
  await expect(workspace.composer).toHaveValue("Make it blue");
  await expect(workspace.composer).toBeFocused();
});
