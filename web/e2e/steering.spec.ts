import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { DROP_CHECKS, run, writeFile } from "./support/scripts";
import { WorkspacePage } from "./support/WorkspacePage";

test("in Ask mode a command waits, through a reload, to be denied or allowed", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  await model.will([run("echo first")], [run("echo $((6 * 7))")], ["Done."]);
  await workspace.pick("Mode", "Ask");
  await workspace.send("Run two commands");
  await expect(workspace.status).toHaveText("Needs approval");
  await expect(workspace.items("Approval")).toContainText("echo first");
  await expectAccessible(page);

  await page.getByLabel("Reason for denying").fill("Not on a Friday");
  await page.reload();
  await expect(workspace.button("Mode: Ask")).toBeVisible();
  expect(await session.payloads("tool.call")).toEqual([]);
  await page.getByLabel("Reason for denying").press("Enter");

  await expect(workspace.items("Approval")).toContainText(["Not on a Friday", "6 * 7"]);
  await expect(workspace.button(/^Run echo first Not run/)).toBeVisible();
  await workspace.button("Allow").click();
  await session.ended("unverified");
  expect(await session.payloads("approval.answered")).toMatchObject([
    { decision: "denied", note: "Not on a Friday" },
    { decision: "approved", note: null },
  ]);
  expect(await session.payloads("tool.result")).toMatchObject([
    { ok: false },
    { ok: true, output: expect.stringContaining("42") },
  ]);
  await expect(workspace.button("Allow")).toHaveCount(0);
  await expectAccessible(page);
});

test("a new host is named even in Auto mode, and stopping closes the request", async ({
  workspace,
  project: { session },
  model,
}) => {
  const { host } = new URL(model.url);
  await model.will([run("echo \u202Eplain", [host])]);
  await workspace.send("Reach out");
  await expect(workspace.items("Approval")).toContainText(host);
  await expect(workspace.items("Approval")).toContainText("echo \\u{202e}plain");

  await workspace.button("Stop").click();
  await expect(workspace.status).toHaveText("Stopped");
  await expect(workspace.button("Allow")).toHaveCount(0);
  expect(await session.payloads("approval.answered")).toMatchObject([{ decision: "closed" }]);
});

test("a project begun in Plan mode changes nothing until its plan is accepted", async ({ page, siesta, model }) => {
  const workspace = new WorkspacePage(page);
  await model.will(
    { status: 400, message: "Not now" },
    [writeFile("notes.txt", "Early")],
    ["1. Write the notes."],
    [writeFile("notes.txt", "Agreed"), DROP_CHECKS],
    ["Done."],
  );
  await page.goto(siesta.url);
  await workspace.pick("Mode", "Plan");
  await expect(workspace.button(/^Model: /)).toBeVisible();
  await page.getByRole("textbox", { name: "Describe an app" }).fill("Some notes");
  await workspace.button("Build").click();

  await test.step("another try is a plan too, whatever the composer now says", async () => {
    await expect(workspace.status).toHaveText("Failed");
    await workspace.pick("Mode", "Auto");
    await workspace.button("Try again").click();
    await expect(workspace.status).toHaveText("Planned");
    await workspace.pick("Mode", "Plan");
  });
  const { session } = await siesta.onlyProject();
  expect(await session.paths()).not.toContain("notes.txt");
  await expect(workspace.items("Plan").getByRole("listitem")).toHaveCount(1);
  await expect(workspace.items("Agent")).toHaveCount(0);
  await expectAccessible(page);

  await workspace.button("Accept and build").click();
  await session.ended("abandoned", "unverified", "verified");
  expect(await session.file("notes.txt")).toBe("Agreed");
  expect(await session.payloads("user.message")).toMatchObject([
    { mode: "plan" },
    { mode: "plan" },
    { mode: "auto", acceptedPlan: expect.any(String) },
  ]);
  await expect(workspace.button("Mode: Auto")).toBeVisible();
  await expect(workspace.button("Accept and build")).toHaveCount(0);
});

test("a queued message is reworded, and words that come too late are not lost", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  const { held, release } = model.hold();
  await model.will(["One", held], ["Two"]);
  await workspace.send("First");
  await expect(workspace.items("Agent")).toHaveCount(1);
  await workspace.send("A draft");

  const box = page.getByRole("textbox", { name: "Queued message" });
  await workspace.button("Edit this message").click();
  await expect(box).toBeFocused();
  await box.fill("Better words");
  await expectAccessible(page);
  await workspace.button("Save").click();
  await expect(workspace.queued).toHaveText([/^QueuedBetter words/]);

  await workspace.button("Edit this message").click();
  await box.fill("Too late");
  await release();
  await session.ended("unverified", "unverified");
  await workspace.button("Save").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(box).toHaveValue("Too late");
  expect(await session.payloads("job.started")).toMatchObject([{ objective: "First" }, { objective: "Better words" }]);
});

test("the running turn is steered from the composer and from the queue", async ({
  workspace,
  project: { session },
  model,
}) => {
  const { held, release } = model.hold();
  await model.will(["One", held], ["Heard."]);
  await workspace.send("First");
  await expect(workspace.items("Agent")).toHaveCount(1);

  await workspace.composer.fill("Make it teal");
  await workspace.pick("Mode", "Ask");
  await expect(workspace.page.getByText("joins the running work, in Auto mode")).toBeVisible();
  await workspace.button("Steer").click();
  await expect(workspace.items("You")).toHaveCount(2);
  await workspace.send("Only if I agree");
  await workspace.button("Steer now").click();
  await expect(workspace.page.getByText("This message is for Ask mode")).toBeVisible();
  await expect(workspace.queued).toContainText(["Only if I agree"]);
  await workspace.button("Withdraw").click();
  await expect(workspace.queued).toHaveCount(0);

  await workspace.pick("Mode", "Auto");
  await workspace.send("And round");
  await workspace.button("Steer now").click();
  await expect(workspace.items("You")).toHaveText([
    "First",
    "Make it tealSent to the running job",
    "Only if I agreeCancelled before it started",
    "And roundSent to the running job",
  ]);
  await expect(workspace.queued).toHaveCount(0);

  await release();
  await session.ended("abandoned", "abandoned", "unverified");
  expect(await session.payloads("job.started")).toHaveLength(1);
  expect((await model.requests()).at(-1)).toMatch(/Make it teal.*And round/);
});
