import type { Locator } from "@playwright/test";
import { expectAccessible } from "./support/axe";
import { expect, test } from "./support/fixtures";
import { png } from "./support/pictures";
import { DROP_CHECKS, run } from "./support/scripts";
import { WorkspacePage } from "./support/WorkspacePage";

function hand(box: Locator, how: "paste" | "drop", { name, mimeType, buffer }: ReturnType<typeof png>) {
  return box.evaluate(
    (element, file) => {
      const data = new DataTransfer();
      data.items.add(new File([new Uint8Array(file.bytes)], file.name, { type: file.mimeType }));
      const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
      element.dispatchEvent(file.how === "paste" ? new ClipboardEvent("paste", init) : new DragEvent("drop", init));
    },
    { how, name, mimeType, bytes: [...buffer] },
  );
}

test("images are pasted, dropped and picked, and queue rather than steer", async ({
  page,
  workspace,
  project: { session },
  model,
}) => {
  const { held, release } = model.hold();
  await model.will(["Working.", held], ["I see them."]);
  await workspace.send("Begin");
  await expect(workspace.items("Agent")).toHaveText("Working.");
  await workspace.composer.fill("Like these");
  await expect(workspace.button("Steer")).toBeVisible();

  const pasted = png("pasted.png");
  await hand(workspace.composer, "paste", pasted);
  await expect(workspace.attached).toHaveCount(1);
  await hand(workspace.composer, "drop", png("dropped.png"));
  await expect(workspace.attached).toHaveCount(2);
  await expect(workspace.button("Steer")).toBeHidden();
  await workspace.chooseFiles("Attach images", {
    name: "notes.txt",
    mimeType: "text/plain",
    buffer: Buffer.from("Hi"),
  });
  await expect(page.getByRole("alert")).toContainText("notes.txt is not a PNG");
  await workspace.chooseFiles("Attach images", [png("a.png"), png("b.png"), png("c.png")]);
  await expect(page.getByRole("alert")).toContainText("up to 4 images");
  await expect(workspace.attached).toHaveCount(4);
  await expectAccessible(page);

  await page.reload();
  await workspace.button("Remove a.png").click();
  await expect(workspace.button(/^Model: /)).toBeVisible();
  await workspace.button("Queue").click();
  await expect(workspace.queued).toContainText(["3 attachments"]);
  await expect(workspace.button("Steer now")).toBeHidden();
  await expect(workspace.attached).toHaveCount(0);
  await release();

  await session.ended("unverified", "unverified");
  expect((await model.requests())[1]).toContain(pasted.buffer.toString("base64"));
  const shown = workspace.items("You").getByRole("img");
  await expect(shown).toHaveCount(3);
  await expect(shown.first()).toHaveJSProperty("naturalWidth", 16);
  await workspace.button("dropped.png").click();
  await expect(workspace.dialog.getByRole("img", { name: "dropped.png" })).toBeVisible();
  await expectAccessible(page);
});

test("a first message takes a large image, and leaves no project behind if refused", async ({
  page,
  siesta,
  model,
}) => {
  const workspace = new WorkspacePage(page);
  const refusal = { status: 429, json: { code: "too_many_jobs", detail: "Not just now." } };
  await page.route("**/turns", (route) => route.fulfill(refusal), { times: 1 });
  await page.goto(siesta.url);
  await page.getByLabel("Describe an app").fill("Like this photo");
  await workspace.chooseFiles("Attach images", png("photo.png", 2400, 900));
  await expect(workspace.attached).toHaveCount(1);
  await workspace.button("Build").click();
  await expect(page.getByRole("alert")).toHaveText("Not just now.");
  expect(await siesta.call("GET", "/projects")).toEqual({ projects: [] });

  await model.will(["I see it."]);
  await workspace.button("Build").click();
  await expect(workspace.items("Agent")).toHaveText("I see it.");
  await expect(workspace.items("You").getByRole("img", { name: "photo.jpg" })).toHaveJSProperty("naturalWidth", 2000);
  expect((await model.requests())[0]).toContain("data:image/jpeg;base64,");
});

test("an image that became an asset is shown in the code view", async ({ workspace, project: { session }, model }) => {
  await model.will([run("cp /tmp/attachments/logo.png public/"), DROP_CHECKS], ["Copied."]);
  await workspace.chooseFiles("Attach images", png("logo.png"));
  await expect(workspace.attached).toHaveCount(1);
  await workspace.send("Keep this logo");
  await session.ended("verified");
  await workspace.page.goto(`${workspace.page.url()}?view=code&path=public/logo.png`);
  await expect(workspace.page.getByRole("img", { name: "public/logo.png" })).toHaveJSProperty("naturalWidth", 16);
});
