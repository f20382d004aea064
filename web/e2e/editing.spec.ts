import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { DROP_CHECKS, writeFile } from "./support/scripts";

test("AGENTS.md is written by hand, and reaches the model", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  await workspace.link("Code").click();
  await workspace.link("Add AGENTS.md").click();
  await workspace.button("Write it").click();
  const editor = page.getByRole("textbox", { name: "AGENTS.md" });
  await expect(editor).toBeFocused();
  await page.keyboard.type("Always teal.");
  await expectAccessible(page);
  await page.keyboard.press("ControlOrMeta+s");

  await session.ended("verified");
  expect(await session.file("AGENTS.md")).toBe("Always teal.");
  await expect(workspace.items("Your change")).toHaveText("Edit AGENTS.md");
  await expect(workspace.button("Edit")).toBeVisible();
  await expect(editor).toHaveText("Always teal.");

  await model.will(["Noted."]);
  await workspace.send("What do you know?");
  await session.ended("verified", "unverified");
  expect((await model.requests())[0]).toContain("Always teal.");
  await workspace.button(/^The agent was told/).click();
  await expect(workspace.transcript.getByRole("figure", { name: "Memory" })).toHaveText("Always teal.");

  await test.step("an edit is discarded only when that is confirmed", async () => {
    await workspace.button("Edit").click();
    await page.keyboard.type("Never ");
    await page.keyboard.press("Tab");
    await expect(editor).not.toBeFocused();
    await workspace.button("Cancel").click();
    await workspace.button("Discard").click();
    await expect(editor).toHaveText("Always teal.");
  });
});

test("an edit is refused during a job and when stale, and its text is kept", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  const { held, release } = model.hold();
  await model.will(
    [writeFile("notes.txt", "one\r\ntwo\r\n"), DROP_CHECKS],
    ["Written."],
    ["Working.", held, writeFile("other.txt", "Theirs")],
    ["Written."],
  );
  await workspace.send("Some notes");
  await expect(workspace.status).toHaveText("Verified");
  await workspace.link("Code").click();
  await workspace.link("notes.txt").click();
  const editor = page.getByRole("textbox", { name: "notes.txt" });
  await expect(editor).toContainText("one");
  await workspace.button("Edit").click();
  await expect(editor).toBeFocused();
  await page.keyboard.type("mine\n");

  await workspace.send("Another file");
  await expect(workspace.status).toHaveText("Working");
  await workspace.button("Save").click();
  await expect(page.getByRole("alert")).toContainText("a job is unfinished");
  await release();
  await session.ended("verified", "verified");

  await page.reload();
  await workspace.button("Save").click();
  await expect(page.getByRole("alert")).toContainText("the project has changed");
  expect(await session.payloads("change.requested")).toEqual([]);
  await expectAccessible(page);
  await workspace.link("See what changed").click();
  await expect(page.getByRole("region", { name: "Diffs" })).toContainText("Theirs");
  await page.goBack();
  await expect(editor).toContainText("mine");

  await workspace.button("Save over the latest").click();
  await session.ended("verified", "verified", "verified");
  expect(await session.file("notes.txt")).toBe("mine\r\none\r\ntwo\r\n");
  expect(await session.file("other.txt")).toBe("Theirs");
});
