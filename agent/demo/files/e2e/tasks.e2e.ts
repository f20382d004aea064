import { expect, test } from "@playwright/test";

test.beforeEach(async ({ page }) => {
  await page.goto("/");
});

test("I can add a task, and it is still there after a reload", async ({ page }) => {
  await page.getByRole("textbox", { name: "New task" }).fill("Buy oat milk");
  await page.getByRole("button", { name: "Add task" }).click();
  await expect(page.getByRole("listitem").first()).toHaveText("Buy oat milk");

  await page.reload();
  await expect(page.getByRole("listitem").first()).toHaveText("Buy oat milk");
});

test("The filters show what is active and what is done", async ({ page }) => {
  await page.getByRole("checkbox", { name: "Pick up bread and lemons" }).check();

  await page.getByRole("radio", { name: "Active" }).check();
  await expect(page.getByRole("listitem")).toHaveText([/train tickets/, /holiday photos/]);
  await page.getByRole("radio", { name: "Done" }).check();
  await expect(page.getByRole("listitem")).toHaveText([/bread and lemons/, /plants/, /morning walk/]);
});

test("Clear completed removes only the finished tasks", async ({ page }) => {
  await page.getByRole("button", { name: "Clear completed" }).click();

  await expect(page.getByRole("listitem")).toHaveText([/train tickets/, /holiday photos/, /bread and lemons/]);
});
