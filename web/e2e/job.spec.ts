import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { HANG_UP } from "./support/ScriptedModel";
import { writeApp } from "./support/scripts";

test.describe("with every check", () => {
  test.use({ rendersPages: true });

  test("a job with a repair, from its first word to its history", async ({ page, workspace, model }) => {
    const [working, repairing] = [model.hold(), model.hold()];
    await model.will(
      ["Writing ", working.held, "the page.", writeApp("42")],
      ["The page is written."],
      ["The heading has to be a string.", repairing.held, writeApp('"Good afternoon"')],
      ["Mended."],
    );

    await test.step("text streams while the job works", async () => {
      await workspace.send("A page that greets me");
      await expect(workspace.items("Agent")).toHaveText("Writing");
      await expect(workspace.status).toHaveText("Working");
      await working.release();
    });

    await test.step("the verifier's complaint starts a repair", async () => {
      await expect(workspace.status).toHaveText("Repairing 1 of 3");
      await expect(workspace.items("Verifier")).toContainText(["The type check failed"]);
      await expect(workspace.items("Verifier")).toContainText(["TS2322"]);
      await expectAccessible(page);
    });

    await test.step("the top bar mirrors the strip while the chat is collapsed", async () => {
      await workspace.button("Collapse the chat").click();
      await expect(page.getByRole("banner").getByRole("status", { name: "Job status" })).toHaveText("Repairing 1 of 3");
      await repairing.release();
      await expect(workspace.status).toHaveText("Verified");
      await workspace.button("Show the chat").click();
    });

    await test.step("the ending counts repairs apart, and the app is live", async () => {
      await expect(workspace.items("Job ending")).toContainText(
        /after 1 repair.*In all: 4\.4K tokens.*repairs: 2\.2K tokens/,
      );
      await expect(workspace.items("Job ending")).toBeInViewport();
      await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
    });

    await test.step("a tool call opens to its diff", async () => {
      await workspace
        .button(/^Write src\/App\.tsx/)
        .last()
        .click();
      const diff = workspace.transcript.getByRole("region", { name: "Diff of src/App.tsx" });
      await expect(diff).toContainText("Good afternoon");
      await expect(diff.locator(".diff-code").first()).toHaveCSS("white-space", "pre-wrap");
      await expectAccessible(page);
    });

    await test.step("the history has the checks, the checkpoint, the workflow and the diffs", async () => {
      await workspace.button("Job history").click();
      const attempts = workspace.dialog.getByRole("list", { name: "Checks" });
      await expect(attempts).toContainText(["Types failed", "Types passed"]);
      await expect(workspace.link(/^Checkpoint [0-9a-f]{7}$/)).toBeVisible();
      await expect(workspace.link("Workflow in Temporal")).toHaveAttribute("href", /\/job-[\w-]+$/);
      await expectAccessible(page);
      await workspace.link("Diff of repair 1").click();
      await expect(page.getByRole("region", { name: "Diffs" }).locator(".diff-code-delete")).toContainText(["= 42"]);
    });
  });
});

test("a command shows as running, with its output so far, until it is stopped", async ({ workspace, model }) => {
  await model.will([
    writeApp('"Unfinished"'),
    { tool: "run_command", input: { command: "echo $((6 * 7)); sleep 100" } },
  ]);
  await workspace.send("Run something slow");
  await workspace.button(/^Run echo.*Running/).click();
  await expect(workspace.transcript.getByRole("figure", { name: "Output" })).toContainText("42");

  await workspace.button("Stop").click();
  await expect(workspace.status).toHaveText("Stopped");
  await expect(workspace.button(/^Run echo.*Stopped$/)).toBeVisible();
  await workspace.link("View the shelf").click();
  await expect(workspace.page.getByRole("region", { name: "Diffs" })).toContainText("Unfinished");
});

test("a failure says what happened, offers another try, and stays in the history", async ({
  page,
  workspace,
  model,
}) => {
  await model.will({ status: 400, message: "This model is retired" }, ["Back again."]);
  await workspace.send("A clock");
  await expect(workspace.items("Failed turn")).toContainText("This model is retired");
  await expect(workspace.status).toHaveText("Failed");
  await expect(workspace.transcript.getByText("This model is retired")).toHaveCount(1);
  await expectAccessible(page);

  await workspace.button("Try again").click();
  await expect(workspace.status).toHaveText("No changes");
  await workspace.button("Job history").click();
  await expect(page.getByRole("dialog").getByRole("article")).toContainText(["No changes", "Failed"]);
});

test("a reply that is cut short is shown as broken off", async ({ workspace, model }) => {
  const { held, release } = model.hold();
  await model.will(["Half a thou", held, HANG_UP], ["A whole thought."]);
  await workspace.send("Think aloud");
  await expect(workspace.items("Agent")).toHaveText("Half a thou");
  await release();
  await expect(workspace.items("Agent")).toHaveText([/^Half a thouBroken off/, "A whole thought."]);
});

test("messages sent during a job are queued, and can be cancelled", async ({ page, workspace, model }) => {
  const { held, release } = model.hold();
  await model.will(["One", held], ["Three"]);
  await workspace.send("First");
  await expect(workspace.items("Agent")).toHaveText("One");
  await workspace.send("Second");
  await workspace.send("Third");

  const { queued } = workspace;
  await expect(queued).toHaveText([/^QueuedSecond/, /^QueuedThird/]);
  await expectAccessible(page);
  await queued.first().getByRole("button", { name: "Withdraw" }).dblclick({ delay: 100 });
  await expect(queued).toHaveText([/^QueuedThird/]);

  await release();
  await expect(workspace.items("Agent")).toHaveText(["One", "Three"]);
  await expect(workspace.items("You")).toHaveText(["First", "SecondCancelled before it started", "Third"]);
  await expect(queued).toHaveCount(0);
});

test("the transcript shows any text as text, and keeps to its end", async ({ workspace, model }) => {
  await test.step("text from a person and from a model stays text", async () => {
    await model.will([`<b>bold</b> ![a picture](${model.url}/picture.png) **strong**`]);
    await workspace.send("<i>slanted</i> **plain**");
    await expect(workspace.items("Agent")).toHaveText("<b>bold</b> [image: a picture] strong");
    await expect(workspace.items("You")).toHaveText("<i>slanted</i> **plain**");
    await expect(workspace.transcript.locator("b, i, img")).toHaveCount(0);
    await expect(workspace.status).toHaveText("No changes");
  });

  await test.step("the end stays in view while the queue and the composer grow", async () => {
    const { held, release } = model.hold();
    const screens = "A paragraph.\n\n".repeat(60);
    await model.will([screens, "Halfway.", held, `\n\n${screens}`], ["The last word."]);
    await workspace.send("Go on at length");
    await expect(workspace.transcript.getByText("Halfway.")).toBeInViewport();
    await workspace.send("And then?");
    await workspace.composer.fill("A\ndraft\nof\nmany\nlines");
    await expect(workspace.transcript.getByText("Halfway.")).toBeInViewport();
    await release();
    await expect(workspace.transcript.getByText("The last word.")).toBeInViewport();
  });
});

test("an outage says what is awaited and when the next try is, and Stop still works", async ({
  page,
  workspace,
  model,
}) => {
  const overloaded = { status: 529, message: "Overloaded" };
  await model.will([writeApp('"Half done"')], overloaded, overloaded, { ...overloaded, retryAfter: 600 });
  await workspace.send("A page that greets me");
  const waiting = page.getByRole("region", { name: "Waiting" });
  await expect(waiting).toContainText(/Overloaded.*Next try in (9|10)m/);
  await expect(workspace.status).toHaveText("Waiting for the model");
  await expect(workspace.items("Agent")).toHaveCount(1);
  await expectAccessible(page);

  await workspace.button("Stop").click();
  await expect(workspace.status).toHaveText("Stopped");
  await expect(waiting).toBeHidden();
  await expect(workspace.button("Restore the shelf")).toBeVisible();
});
