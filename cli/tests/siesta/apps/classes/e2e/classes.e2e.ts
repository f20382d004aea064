import { expect, type Page, test } from "@playwright/test";
import { adminLink, mailTo, newVisitor, runTask, signUp, unique } from "./helpers";

const cardOf = (page: Page, title: string) => page.getByRole("listitem").filter({ hasText: title });

/** Signs the page in as staff, and adds a class. */
async function addClass(page: Page, capacity: number, photo?: Buffer): Promise<string> {
  const title = unique("Yoga");
  await signUp(page, { role: "staff" });
  await page.getByRole("button", { name: "New class" }).click();
  await page.getByLabel("Title").fill(title);
  await page.getByLabel("Capacity").fill(String(capacity));
  if (photo) await page.getByLabel("Photo").setInputFiles({ name: "mat.png", mimeType: "image/png", buffer: photo });
  await page.getByRole("button", { name: "Add class" }).click();
  await expect(cardOf(page, title)).toBeVisible();
  return title;
}

test("of two members, one gets the last place", async ({ page }) => {
  const title = await addClass(page, 1);
  const members = [await newVisitor(page), await newVisitor(page)];
  for (const member of members) {
    await signUp(member);
    await expect(cardOf(member, title)).toContainText("Places left: 1");
  }

  await Promise.all(members.map((member) => cardOf(member, title).getByRole("button", { name: "Book" }).click()));
  for (const member of members) await expect(cardOf(member, title)).toContainText("Places left: 0");
  const labels = await Promise.all(members.map((member) => cardOf(member, title).getByRole("button").innerText()));
  expect(labels.toSorted()).toEqual(["Cancel booking", "Full"]);
});

test("staff see who is coming, and another member does not", async ({ page }) => {
  const title = await addClass(page, 5);
  const member = await newVisitor(page);
  const ann = await signUp(member);
  await cardOf(member, title).getByRole("button", { name: "Book" }).click();
  await expect(cardOf(member, title)).toContainText("Booked");

  await cardOf(page, title).getByRole("link", { name: "Who is coming" }).click();
  await expect(page.getByRole("table")).toContainText(ann.name);
  await runTask(page, "/api/tasks/reminders");
  expect((await mailTo(ann.email)).subject).toBe(`Reminder: ${title}`);

  const other = await newVisitor(page);
  await signUp(other);
  await expect(cardOf(other, title)).toContainText("Places left: 4");
  await expect(cardOf(other, title)).not.toContainText("Booked");
  expect((await other.request.get(`/api${new URL(page.url()).pathname}/attendees`)).status()).toBe(403);

  await cardOf(member, title).getByRole("button", { name: "Cancel booking" }).click();
  await member.getByRole("button", { name: "Give it up" }).click();
  await expect(cardOf(member, title)).toContainText("Places left: 5");
});

test("members see the photo of a class", async ({ page }) => {
  const title = await addClass(page, 5, await page.screenshot({ clip: { x: 0, y: 0, width: 8, height: 8 } }));
  const member = await newVisitor(page);
  await signUp(member);
  await expect(member.getByRole("img", { name: title })).toHaveJSProperty("naturalWidth", 8);
});

test("a member resets a forgotten password", async ({ page }) => {
  const { email } = await signUp(page);
  await page.getByRole("button", { name: "Sign out" }).click();
  await page.getByRole("link", { name: "Forgot your password?" }).click();
  await expect(page.getByRole("heading", { name: "Reset your password" })).toBeVisible();
  await page.getByLabel("Email").fill(email);
  await page.getByRole("button", { name: "Send reset link" }).click();

  await page.goto((await mailTo(email)).link);
  await page.getByLabel("New password").fill("a new password");
  await page.getByRole("button", { name: "Change password" }).click();
  await page.getByLabel("Email").fill(email);
  await page.getByLabel("Password").fill("a new password");
  await page.getByRole("button", { name: "Sign in" }).click();
  await expect(page.getByRole("heading", { name: "Classes" })).toBeVisible();
});

test("the owner signs up through the admin link, and makes a member staff", async ({ page }) => {
  const member = await newVisitor(page);
  const { name } = await signUp(member);

  await page.goto(adminLink());
  await page.getByLabel("Name").fill("Owner");
  await page.getByLabel("Email").fill(`owner-${Date.now()}@example.com`);
  await page.getByLabel("Password").fill("the owner's password");
  await page.getByRole("button", { name: "Create account" }).click();
  await page.getByRole("button", { name: "Become admin" }).click();
  await page.getByRole("link", { name: "People" }).click();
  await page.getByLabel(`Role of ${name}`).selectOption("staff");
  await expect(page.getByText(`${name} now has the role staff.`)).toBeVisible();

  await member.reload();
  await expect(member.getByRole("button", { name: "New class" })).toBeVisible();
});
