import type { LatestPlan } from "@/api/generated";
import { Log } from "@/log/log";
import { viewOfPlan } from "@/log/plan";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { DROP_CHECKS, VERIFIED_JOB, writeFile } from "./support/scripts";
import { POLL_INTERVALS } from "./support/SessionApi";
import { WorkspacePage } from "./support/WorkspacePage";

const BLOCK = [
  "<milestones>\n1. Notes: Keep a note.\n",
  "2. Tags: Tag a note.\n3. Sharing: Share a note.\n</milestones>",
];
const [BLOCK_START = "", BLOCK_END = ""] = BLOCK;

test("a plan is steered, paused and edited, and is summed up for whoever comes back", async ({
  page,
  meteredSiesta: siesta,
  model,
}) => {
  const { url, session } = await siesta.createProject();
  const workspace = await WorkspacePage.open(page, url);
  const [drawing, first, second] = [model.hold(), model.hold(), model.hold()];
  await model.will(
    [`This takes three steps.\n\n${BLOCK_START}`, drawing.held, BLOCK_END],
    ["Notes first.", first.held, writeFile("notes.txt", "Notes"), DROP_CHECKS],
    ["Notes are done."],
    ["Now labels.", second.held, writeFile("labels.txt", "Labels")],
    ["Labels are done."],
    ["All of it works."],
  );

  await test.step("the block is hidden, and its milestones begin", async () => {
    await workspace.send("A notebook");
    await expect(workspace.items("Agent")).toHaveText("This takes three steps.");
    await drawing.release();
    await expect(workspace.items("Agent")).toHaveText(["This takes three steps.", "Notes first."]);
    await expect(workspace.items("Plan").getByRole("listitem")).toContainText(["Notes", "Tags", "Sharing"]);
    await expect(workspace.planProgress).toContainText(/Milestone 1 of 3.*\$0\.10 of/);
    await expect(workspace.items("You")).toHaveText(["A notebook"]);
  });

  await test.step("a pause lets the running milestone finish", async () => {
    await workspace.composer.fill("Make it blue");
    await workspace.button("Steer").click();
    await expect(workspace.items("You")).toHaveText(["A notebook", /^Make it blueSent to the plan/]);
    await workspace.button("Pause").click();
    await expect(workspace.pausedPlan).toContainText("being finished first");
    await first.release();
    await expect(workspace.status).toHaveText("Plan paused");
    await expectAccessible(page);
  });

  await test.step("the rest is edited", async () => {
    await workspace.button("Edit plan").click();
    await expect(page.getByLabel("Title of milestone 1")).toHaveCount(0);
    await page.getByLabel("Title of milestone 2").fill("Labels");
    await page.getByLabel("Outcome of milestone 2").fill("Label a note.");
    await workspace.button("Remove").last().click();
    await workspace.button("Save").click();
    await expect(workspace.dialog).toBeHidden();
    await workspace.pausedPlan.getByRole("button", { name: "Resume" }).click();
    await expect(workspace.transcript.getByText("Milestone 2 of 2", { exact: true })).toBeVisible();
    await expect(workspace.items("Agent").last()).toHaveText("Now labels.");
    expect((await model.requests()).at(-1)).toContain("Make it blue");
  });

  await page.goto("about:blank");
  await second.release();
  await expect.poll(() => session.payloads("plan.completed"), { intervals: POLL_INTERVALS }).toHaveLength(1);
  await page.goto(url);
  await expect(workspace.status).toHaveText("Plan built");
  await expect(workspace.card).toContainText(/Keep a note.*Label a note.*Nothing was sent back.*Try the app/);
  await expect(workspace.card).toContainText("The work cost $0.50, and the second look $0.10.");

  const log = new Log();
  for (const event of await session.events()) log.append(event);
  const folded = log.plans.latest();
  const { plan } = await siesta.call<LatestPlan>("GET", `/sessions/${session.id}/plan`);
  expect(folded && viewOfPlan(folded)).toEqual(plan);
});

test("a plan drawn up in Plan mode waits for one Start, and asks after a failure", async ({
  workspace,
  project: { session },
  model,
}) => {
  await model.will([`Three steps.\n\n${BLOCK.join("")}`], { status: 400, message: "Not now" });
  await workspace.pick("Mode", "Plan");
  await workspace.send("A notebook");
  await expect(workspace.status).toHaveText("Plan ready");
  await expect(workspace.items("Agent")).toHaveText("Three steps.");
  await expect(workspace.button("Accept and build")).toHaveCount(0);

  await workspace.button("Start").click();
  await expect(workspace.pausedPlan).toContainText("Milestone 1");
  await expect(workspace.button("Try again")).toHaveCount(1);
  await workspace.button("Stop plan").click();
  await workspace.button("Stop the plan").click();
  await expect(workspace.status).toHaveText("Plan stopped");
  expect(await session.payloads("plan.completed")).toMatchObject([{ outcome: "stopped" }]);
});

test("a failed turn is continued from its shelf, and the app gets a second look", async ({
  workspace,
  project: { session },
  model,
}) => {
  await model.will(...VERIFIED_JOB.toSpliced(1, 0, { status: 400, message: "Not now" }), ["The heading is small."]);
  await workspace.send("A page that greets me");

  await test.step("Continue", async () => {
    await workspace.button("Continue").dblclick();
    await expect(workspace.status).toHaveText("Verified");
    await session.ended("abandoned", "verified");
    expect(await session.file("src/App.tsx")).toContain("Good afternoon");
    await expect(workspace.items("Your change")).toHaveText("Continue");
    await expect(workspace.transcript).toContainText("The unfinished work is back in place.");
    await expect(workspace.button("Continue")).toHaveCount(0);
  });

  await test.step("a second look that sends nothing back is advice", async () => {
    await workspace.button("Take a second look").dblclick();
    await expect(workspace.status).toHaveText("Looked over");
    await expect(workspace.items("Second look")).toContainText("The heading is small.");
    await model.will(["It is fine as it is."]);
    await workspace.button("Send the report as a message").click();
    await session.ended("abandoned", "verified", "unverified", "unverified");
    expect((await session.payloads("user.message")).at(-1)?.text).toContain("The heading is small.");
  });
});
