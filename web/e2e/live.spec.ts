import { readFile } from "node:fs/promises";
import type { Live } from "@/api/generated";
import { expectAccessible } from "./support/axe";
import { expect, test as base } from "./support/fixtures";
import { GUESTBOOK_ERROR, SERVE_GUESTBOOK, writeGuestbook } from "./support/guestbook";
import { Visitor } from "./support/Visitor";

const test = base.extend<{ liveUrl: string }>({
  /** Publishes the guestbook, and leaves the Publish dialog open. */
  async liveUrl({ page, workspace, model, project: { session } }, provide) {
    await model.will([writeGuestbook(), SERVE_GUESTBOOK], ["Written."]);
    await workspace.send("A guestbook");
    await session.ended("verified");
    await workspace.button("Publish").click();
    await workspace.button("Publish the latest checkpoint").click();
    await session.ended("verified", "unverified");
    await expect(workspace.dialog.getByRole("region", { name: "Server" })).toContainText(/Awake|Asleep/);
    await provide(await page.getByLabel("Address").inputValue());
  },
});

const sign = (guest: Visitor, url: string, name: string) =>
  guest.page.goto(new URL(`/sign?${new URLSearchParams({ name })}`, url).href);

test("the owner reads a live app's data, and has its error fixed", async ({
  page,
  workspace,
  model,
  guest,
  liveUrl,
  project: { session },
}) => {
  await expectAccessible(page);
  await sign(guest, liveUrl, "<b>Ada</b>");
  await workspace.link("See the live data").click();
  await expect(page.getByRole("region", { name: "Live data" }).getByRole("cell")).toHaveText(["<b>Ada</b>"]);
  await expectAccessible(page);
  const [download] = await Promise.all([page.waitForEvent("download"), workspace.link(/This table/).click()]);
  expect(await readFile(await download.path(), "utf8")).toContain("<b>Ada</b>");

  await workspace.link("Preview data").click();
  await expect(page.getByRole("region", { name: "Preview data" })).toContainText("No rows");

  await workspace.link("Live data").click();
  await workspace.link("Log").click();
  await guest.page.goto(new URL("/broken", liveUrl).href);
  const error = page
    .getByRole("region", { name: "Live log" })
    .getByRole("listitem")
    .filter({ hasText: GUESTBOOK_ERROR });
  const { held, release } = model.hold();
  await model.will([held, "I see why."]);
  await error.getByRole("button", { name: "Fix" }).dblclick();
  await expect(error).toContainText("Sent to the chat");
  await release();
  await session.ended("verified", "unverified", "unverified");
  const [, ...fixes] = await session.payloads("user.message");
  expect(fixes).toMatchObject([{ references: [{ kind: "error", text: expect.stringContaining(GUESTBOOK_ERROR) }] }]);

  await workspace.chooseFromProjectMenu("Delete");
  await expect(workspace.dialog).toContainText(liveUrl);
  await expect(workspace.link("download the live database")).toBeVisible();
});

test("a release that would lose data waits for the owner, who can then go back", async ({
  page,
  workspace,
  model,
  guest,
  liveUrl,
  siesta,
  project: { projectId, session },
}) => {
  const countBackups = async () =>
    (await siesta.call<Live>("GET", `/projects/${projectId}/live`)).app?.backups.length ?? 0;
  async function expectGuests(names: string) {
    await guest.page.goto(liveUrl);
    await expect(guest.page.locator("p")).toHaveText(names);
  }
  await sign(guest, liveUrl, "Ada");
  await page.keyboard.press("Escape");
  await model.will([writeGuestbook("DELETE FROM guests")], ["Emptied."]);
  await workspace.send("Start the book afresh");
  await session.ended("verified", "unverified", "verified");

  await workspace.button("Publish").click();
  await workspace.button("Publish the latest checkpoint").click();
  const held = page.getByRole("region", { name: "Held release" });
  await expect(held.getByRole("listitem")).toContainText(["guests"]);
  await expectGuests("Ada");
  await expectAccessible(page);

  await workspace.button("Publish and lose this data").click();
  await expect(held).toBeHidden();
  await expect(workspace.dialog.getByRole("status")).toContainText("up to date");
  await expectGuests("");
  const backupsUpToLoss = await countBackups();

  // That release empties the book whenever it starts, so the code goes back before the data does.
  await workspace.button("Roll back").click();
  await expect(workspace.dialog.getByRole("status")).toContainText("The site is behind");
  await sign(guest, liveUrl, "Grace");
  await workspace.link("See the live data").click();
  await workspace.link("Go back in time").click();
  const backups = page.getByRole("region", { name: "Backups" }).getByRole("button");
  // They are listed newest first, and the rollback may have added one.
  await backups.nth((await countBackups()) - backupsUpToLoss).click();
  await workspace.button("Take it back").click();
  await expect(workspace.button("Undo")).toBeVisible();
  await expectGuests("Ada");

  await workspace.button("Undo").click();
  await workspace.button("Undo it").click();
  await expect(workspace.button("Undo")).toBeVisible();
  await expect(async () => {
    await guest.page.goto(liveUrl);
    expect(await guest.page.locator("p").textContent()).toBe("Grace");
  }).toPass({ timeout: 90_000 });
});

test("a name needs a choice of who can open it, and a password keeps others out", async ({
  page,
  workspace,
  guest,
  liveUrl,
}) => {
  const owner = new Visitor(page);
  await workspace.button("Name, domain and who can open it").click();
  await owner.submit({ Name: "guestbook" }, "Save");
  await expect(owner.alert).toContainText("Anyone can guess a name");
  await expect(page.getByLabel("Address")).toHaveValue(liveUrl);

  await page.getByRole("radio", { name: "People with the password" }).check();
  await owner.submit({ "Password for visitors": "open sesame" }, "Save");
  await expect(page.getByLabel("Address")).toHaveValue(/guestbook/);
  await expectAccessible(page);

  const heading = guest.page.getByRole("heading", { name: "Guestbook", exact: true });
  await guest.page.goto(await page.getByLabel("Address").inputValue());
  await expect(guest.button("Open")).toBeVisible();
  await expect(heading).toBeHidden();
  await guest.submit({ Password: "open sesame" }, "Open");
  await expect(heading).toBeVisible();
});
