// The screens of a published app, of sharing and of notifications, drawn from written answers.

import type { Databases, DataRows, EnvNames, LiveLog, MemberList } from "@/api/generated";
import { expectAccessible } from "./support/axe";
import { test } from "./support/fixtures";
import { answerForProject, LIVE_APP, publishedTwice, SETTINGS } from "./support/publishedApp";
import { withReplay } from "./support/ReplayServer";
import { DEVICES, shoot } from "./support/shoot";
import { Visitor } from "./support/Visitor";
import { WorkspacePage } from "./support/WorkspacePage";

const AT = "2026-01-02T12:00:00Z";
const HELD = { releaseId: "held", losses: ["The table “bookings” would lose 42 of its 42 rows."] };
const TABLES = [
  { name: "bookings", rows: 2 },
  { name: "classes", rows: 6 },
];
const REPLIES = {
  "site/settings": SETTINGS,
  "live/tables": { databases: [{ path: "app.db", tables: TABLES }] } satisfies Databases,
  "live/rows": {
    columns: ["id", "name", "email", "class", "note"],
    rows: [
      ["1", "Ada Lovelace", "ada@example.test", "Monday morning", "Has a mat of her own"],
      ["2", "Grace Hopper", "grace@example.test", "Thursday evening", null],
    ],
    total: 2,
  } satisfies DataRows,
  "live/log": {
    entries: [
      { id: 1, at: AT, isError: false, text: "Listening on port 3000" },
      { id: 2, at: AT, isError: true, text: "Error: The class is full\n    at book (server/bookings.ts:41:11)" },
    ],
  } satisfies LiveLog,
  members: {
    members: [
      { userId: "user", email: null, role: "owner" },
      { userId: "ada", email: "ada.lovelace@engines.example.test", role: "editor" },
      { userId: "grace", email: "grace@example.test", role: "viewer" },
    ],
  } satisfies MemberList,
  env: { names: ["PAY_KEY"], previewNames: [], liveNames: [], formerNames: [] } satisfies EnvNames,
};

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    test.use(options);

    test("live", async ({ page }) => {
      const { writer, site } = publishedTwice({ hasServer: true });
      const live = { app: LIVE_APP };
      await answerForProject(page, { ...REPLIES, site, live });
      async function check(name: string) {
        await shoot(page, name);
        await expectAccessible(page);
      }

      await withReplay(writer, async (url) => {
        const workspace = await WorkspacePage.open(page, url);
        await workspace.button("Publish").click();
        await workspace.button("Unpublish").waitFor();
        await check("live-publish");
        await workspace.button("Unpublish").scrollIntoViewIfNeeded();
        await check("live-releases");
        await workspace.button("Name, domain and who can open it").click();
        await workspace.button("Save").scrollIntoViewIfNeeded();
        await check("live-access");

        live.app = { ...LIVE_APP, held: HELD };
        site.valuesChangedAt = AT;
        await page.reload();
        await workspace.button("Publish").click();
        await workspace.button("Don’t publish it").waitFor();
        await check("live-held");

        await workspace.link("See the live data").click();
        await page.getByRole("table").waitFor();
        await check("data-tables");
        await workspace.link("Log").click();
        await workspace.button("Fix").waitFor();
        await check("data-log");
        await workspace.link("Go back in time").click();
        await page.getByRole("region", { name: "Backups" }).waitFor();
        await check("data-backups");
        await workspace
          .button(/^Go back to Jan/)
          .last()
          .click();
        await check("data-restore");
        await workspace.button("Close").click();

        await workspace.chooseFromProjectMenu("Sharing");
        await workspace.button("Make viewer").waitFor();
        await check("sharing");
        await workspace.button("Close").click();
        await workspace.chooseFromProjectMenu("Delete");
        await workspace.link("download the live database").waitFor();
        await check("delete");
        await workspace.button("Close").click();
        await workspace.chooseFromProjectMenu("Environment values");
        await workspace.button("Remove PAY_KEY").click();
        await check("remove-value");

        await page.reload();
        await new Visitor(page).choose("Settings", "Notifications");
        await workspace.button("Add webhook").waitFor();
        await check("notifications");
      });
    });
  });
}
