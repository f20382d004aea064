import type { SiteChange } from "@/api/generated";
import { expect, test } from "./support/fixtures";
import { answerForProject, publishedTwice, SETTINGS } from "./support/publishedApp";
import { withReplay } from "./support/ReplayServer";
import { WorkspacePage } from "./support/WorkspacePage";

test("a button that a click puts under the pointer cannot be pressed at once", async ({ page }) => {
  const { writer, site } = publishedTwice({ hasServer: false });
  // With one commit in both, the text above them keeps its height, and the row its place.
  const commitSha = writer.fold().latestCheckpoint ?? "";
  site.releases = site.releases.map((release) => ({ ...release, commitSha }));
  const changes: string[] = [];
  await answerForProject(page, { "site/settings": SETTINGS, live: { app: null } });
  await page.route("**/site", (route) => {
    const request = route.request();
    if (request.method() !== "GET") changes.push(request.method());
    if (request.method() === "PUT") site.releaseId = (request.postDataJSON() as SiteChange).releaseId;
    return route.fulfill({ json: site });
  });
  await page.clock.install();

  await withReplay(writer, async (url) => {
    const workspace = await WorkspacePage.open(page, url);
    const earlier = workspace.dialog.getByRole("listitem").last();
    const question = page.getByRole("alertdialog");
    await workspace.button("Publish").click();
    await workspace.button("Roll back").hover();
    await page.clock.pauseAt(Date.now() + 3_600_000);

    await workspace.button("Roll back").dblclick();
    await expect(async () => {
      await page.clock.runFor(1);
      expect(await earlier.textContent()).toContain("Unpublish");
    }).toPass();
    await page.clock.runFor(500);
    await page.mouse.down();
    await page.mouse.up();
    await expect(question).toBeHidden();

    await page.clock.runFor(500);
    await page.mouse.down();
    await page.mouse.up();
    await expect(question).toContainText("Unpublish the app?");
    expect(changes).toEqual(["PUT"]);
  });
});
