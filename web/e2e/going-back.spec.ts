import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import type { Reply } from "./support/ScriptedModel";
import { DROP_CHECKS, keepChecks, VERIFIED_JOB, writeApp, writeFile } from "./support/scripts";

const APP = "src/App.tsx";

test("a checkpoint is restored, and that and the first job are undone", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  const template = await session.file(APP);
  await model.will(...VERIFIED_JOB, [writeApp('"Good evening"')], ["Changed."]);
  await workspace.send("Greet me");
  await workspace.send("Later in the day");
  await session.ended("verified", "verified");

  await workspace.chooseFromJobMenu("Greet me", "Restore its checkpoint");
  await session.ended("verified", "verified", "verified");
  expect(await session.file(APP)).toContain("Good afternoon");
  await expect(workspace.items("Your change")).toHaveText(/^Restore [0-9a-f]{7}$/);
  await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
  await expect(workspace.button("Undo")).toBeVisible();
  await expectAccessible(page);

  await workspace.button("Undo").click();
  await session.ended("verified", "verified", "verified", "verified");
  expect(await session.file(APP)).toContain("Good evening");

  await workspace.chooseFromJobMenu("Greet me", "Undo this job and all later ones");
  await expect.poll(() => session.file(APP)).toBe(template);
  expect(await model.requests()).toHaveLength(4);
});

test("an exhausted job goes back to the last checkpoint in one click", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  await model.will(
    [writeApp('"Good afternoon"'), keepChecks("typecheck")],
    ["Written."],
    ...["1", "2", "3", "4"].flatMap((wrong): Reply[] => [[writeApp(wrong)], ["Written."]]),
  );
  await workspace.send("Greet me");
  await workspace.send("Break it");
  await session.ended("verified", "exhausted");
  await expect(workspace.button("Back to the last checkpoint")).toBeVisible();
  await expectAccessible(page);

  await workspace.button("Back to the last checkpoint").click();
  await session.ended("verified", "exhausted", "verified");
  expect(await session.file(APP)).toContain("Good afternoon");
});

test("a stopped turn's shelf is restored", async ({ workspace, project: { session }, model }) => {
  await model.will([writeApp('"Shelved"'), DROP_CHECKS], ["And now", model.hold().held]);
  await workspace.send("Greet me");
  await expect(workspace.items("Agent")).toHaveCount(1);
  await workspace.button("Stop").click();
  await workspace.button("Restore the shelf").click();
  await session.ended("abandoned", "verified");
  expect(await session.file(APP)).toContain("Shelved");
});

test("a branch leaves its source alone, and is put away with it", async ({
  page,
  siesta,
  workspace,
  project,
  model,
}) => {
  await model.will(...VERIFIED_JOB, [writeFile("later.txt", "Later")], ["Written."], ["In the branch."]);
  await workspace.send("Greet me");
  await project.session.ended("verified");
  await workspace.send("Add a file");
  await project.session.ended("verified", "verified");

  await test.step("it begins before the message, which waits in the composer", async () => {
    await workspace.items("You").last().getByRole("button", { name: "Branch from this message" }).click();
    await expect(workspace.button("Session: Branch 1")).toBeVisible();
    await expect(workspace.items("You")).toHaveText(["Greet me"]);
    await expect(workspace.composer).toHaveValue("Add a file");
    await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
    await expectAccessible(page);
  });

  await test.step("each session keeps its own files and messages", async () => {
    const [, branch] = await project.sessions();
    await workspace.send("Something else");
    await branch?.ended("verified", "unverified");
    expect(await branch?.paths()).not.toContain("later.txt");
    await page.reload();
    await expect(workspace.items("You")).toHaveText(["Greet me", "Something else"]);

    await workspace.pick("Session", "Main");
    await expect(workspace.items("You").last()).toHaveText("Add a file");
    expect(await project.session.payloads("user.message")).toHaveLength(2);
    expect(await project.session.paths()).toContain("later.txt");
  });

  await test.step("a job's ending branches too", async () => {
    await workspace.chooseFromJobMenu("Add a file", "Branch from here");
    await expect(workspace.button("Session: Branch 2")).toBeVisible();
    await expect(workspace.app.getByRole("heading")).toHaveText("Good afternoon");
    expect(await (await project.sessions())[2]?.paths()).toContain("later.txt");
  });

  await test.step("Home puts every session away", async () => {
    await workspace.link("All projects").click();
    await expect(page.getByRole("heading", { name: "Your projects" })).toBeVisible();
    await workspace.chooseFromProjectMenu("Put away");
    await expect.poll(() => siesta.call("GET", `/projects/${project.projectId}`)).toMatchObject({ running: false });
  });

  await test.step("another project's session is not shown as a branch", async () => {
    await page.goto(`${project.url}/${(await siesta.createProject()).sessionId}`);
    await expect(page.getByRole("heading", { name: "No such branch" })).toBeVisible();
  });
});
