import { expect, test } from "./support/fixtures";
import { DROP_CHECKS, run, VERIFIED_JOB, writeApp, writeFile } from "./support/scripts";

const FLOW = `import { expect, test } from "@playwright/test";

test("The page greets me", async ({ page }) => {
  await page.goto("/");
  await expect(page.getByRole("heading")).toHaveText("Good afternoon");
});
`;

test.describe("with a browser", () => {
  test.use({ rendersPages: true });

  test("a job's ending lists its flow and the toured page, with their pictures", async ({ workspace, model }) => {
    await model.will([writeApp('"Good afternoon"'), writeFile("e2e/greeting.e2e.ts", FLOW)], ["Written."]);
    await workspace.send("A page that greets me");
    await expect(workspace.status).toHaveText("Verified", { timeout: 200_000 });

    const ending = workspace.items("Job ending");
    await expect(ending.getByRole("list", { name: "Tried step by step" })).toContainText("The page greets me");
    await expect(ending.getByRole("list", { name: "Pages toured" }).getByRole("img").first()).toBeVisible();
    await ending.getByRole("button", { name: /^Picture: .*The page greets me/ }).click();
    const large = workspace.dialog.getByRole("img");
    await expect.poll(() => large.evaluate((image: HTMLImageElement) => image.naturalWidth)).toBeGreaterThan(0);
  });
});

test("a job that was stopped during its checks is checked again with no model", async ({
  workspace,
  model,
  project: { session },
}) => {
  // The script is slow enough to be stopped, and still passes.
  const slowLint = run(`sed -i -E 's/"lint": ""/"lint": "sleep 8"/' package.json`);
  await model.will([writeApp('"Good afternoon"'), DROP_CHECKS, slowLint], ["Written."]);
  await workspace.send("A page that greets me");
  await expect(workspace.status).toHaveText("Verifying");
  await workspace.button("Stop").click();
  await expect(workspace.checkOffer).toContainText("free");

  await workspace.button("Check again").dblclick();
  await session.ended("abandoned", "verified");
  await expect(workspace.checkOffer).toBeHidden();
  await expect(workspace.items("Job ending").last()).toContainText("Nothing was tried in a browser");
  expect(await session.payloads("change.requested")).toMatchObject([{ kind: "check" }]);
  expect(await session.payloads("model.call")).toHaveLength(2);
});

test("checking a checkpoint again adds no diff and no checkpoint", async ({
  workspace,
  model,
  project: { session },
}) => {
  await model.will(...VERIFIED_JOB);
  await workspace.send("A page that greets me");
  await expect(workspace.status).toHaveText("Verified");
  await expect(workspace.checkOffer).toBeHidden();

  await workspace.chooseFromProjectMenu("Check again");
  await session.ended("verified", "verified");
  await expect(workspace.items("Your change")).toHaveText("Check again");
  await workspace.button("Job history").click();
  await expect(workspace.dialog.getByRole("article")).toContainText(["Verified", "Verified"]);
  await expect(workspace.link("Diff")).toHaveCount(1);
  await expect(workspace.link(/^Checkpoint /)).toHaveCount(1);
});
