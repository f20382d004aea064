import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { keepChecks, writeApp, writeFile } from "./support/scripts";
import { Visitor } from "./support/Visitor";

test("an app is published, updated, rolled back and unpublished", async ({
  page,
  workspace,
  model,
  guest,
  project: { session },
}) => {
  const standing = workspace.dialog.getByRole("status");
  const releases = workspace.dialog.getByRole("listitem");
  const publish = workspace.button("Publish the latest checkpoint");
  await workspace.button("Publish").click();
  await expect(publish).toBeDisabled();
  await page.keyboard.press("Escape");

  await model.will(
    [writeApp('"Good afternoon"'), keepChecks("build")],
    ["Written."],
    [writeApp('"Good evening"')],
    ["Changed."],
  );
  await workspace.send("A page that greets me");
  await session.ended("verified");
  await workspace.button("Publish").click();
  await publish.click();
  await session.ended("verified", "unverified");
  await expect(standing).toContainText("up to date");
  let url = await page.getByLabel("Address").inputValue();
  await expect(workspace.link("Open")).toHaveAttribute("href", url);
  async function expectSite(heading: string) {
    await guest.page.goto(url);
    await expect(guest.page.getByRole("heading")).toHaveText(heading);
  }
  await expectSite("Good afternoon");
  await page.keyboard.press("Escape");
  await expect(workspace.status).toHaveText("Published");
  await expect(workspace.link(url)).toBeVisible();

  await workspace.send("Make it evening");
  await session.ended("verified", "unverified", "verified");
  await workspace.button("Publish").click();
  await expect(standing).toContainText("The site is behind");
  await publish.click();
  await session.ended("verified", "unverified", "verified", "unverified");
  await expect(releases).toContainText(["Live", "Roll back"]);
  await expect(releases).toContainText(["Make it evening", "A page that greets me"]);
  await expect(workspace.dialog).toContainText("only on this computer");
  await expectSite("Good evening");
  await expectAccessible(page);

  await workspace.button("Roll back").click();
  await expect(releases).toContainText(["Make live", "Live"]);
  await expect(standing).toContainText("The site is behind");
  await expectSite("Good afternoon");

  await workspace.button("Replace the address").click();
  await workspace.button("Replace it").click();
  await expect(page.getByLabel("Address")).not.toHaveValue(url);
  expect((await guest.page.goto(url))?.status()).toBe(404);
  url = await page.getByLabel("Address").inputValue();
  await expectSite("Good afternoon");

  await workspace.button("Unpublish").click();
  await new Visitor(page).confirm("Take it offline");
  await expect(standing).toContainText("Not published");
  expect((await guest.page.goto(url))?.status()).toBe(404);
  await page.keyboard.press("Escape");
  await expect(workspace.transcript).toContainText("The site was unpublished.");
});

test("a build that fails shows its output, and trying again publishes", async ({
  page,
  siesta,
  workspace,
  model,
  project: { projectId, session },
}) => {
  const setBroken = (BROKEN: string | null) =>
    siesta.call("PATCH", `/projects/${projectId}/env`, { values: { BROKEN } });
  // The checkpoint has to pass its checks, so only a later change of environment can break its build.
  const config = await session.file("vite.config.ts");
  await model.will(
    [
      writeFile("vite.config.ts", `${config}\nif (process.env.BROKEN) throw new Error("Out of bricks");\n`),
      keepChecks("build"),
    ],
    ["Done."],
  );
  await workspace.send("A fussy build");
  await session.ended("verified");
  await setBroken("for-the-time-being");

  await workspace.button("Publish").click();
  await workspace.button("Publish the latest checkpoint").click();
  await session.ended("verified", "abandoned");
  await expect(workspace.dialog.getByRole("figure")).toContainText("Out of bricks");
  await page.keyboard.press("Escape");
  await expect(workspace.status).toHaveText("Not published");
  await expect(workspace.items("Failed turn")).toContainText("Out of bricks");
  await expectAccessible(page);

  await setBroken(null);
  await workspace.button("Try again").click();
  await session.ended("verified", "abandoned", "unverified");
  await expect(workspace.status).toHaveText("Published");

  await setBroken("once-more");
  await workspace.button("Publish").click();
  await expect(workspace.dialog.getByRole("status")).toContainText("built before an environment value changed");
});
