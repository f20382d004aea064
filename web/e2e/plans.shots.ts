// Plans, second looks and notifications, drawn from written logs.

import { FAILED, LogWriter, MILESTONES } from "@/testing/LogWriter";
import { expectAccessible } from "./support/axe";
import { test } from "./support/fixtures";
import { withReplay } from "./support/ReplayServer";
import { DEVICES, shoot } from "./support/shoot";
import { WorkspacePage } from "./support/WorkspacePage";

const REPORT = "I added expenses, read the report and invited a friend. On a phone, the totals could be larger.";

const asked = () => new LogWriter().start("A shared ledger for our household’s spending");
const halfway = () => asked().plan(MILESTONES).milestone(1).build().milestone(2).reply("Now the report.");

function built() {
  const writer = halfway().build().milestone(3).build();
  writer.review(1, "December is left out.", ["Shows a total for December"]).commit().verify(FAILED);
  writer.turn("Mend it").build().review(2, REPORT).changeNothing().end("unverified");
  return writer.add("plan.completed", { planId: writer.planId, outcome: "verified" });
}

interface State {
  write: () => LogWriter;
  open?: (workspace: WorkspacePage) => Promise<unknown>;
}

const STATES: Record<string, State> = {
  "plan-proposed": { write: () => asked().plan(MILESTONES).pause("proposed", "Look the plan over, and start it.") },
  "plan-running": { write: halfway },
  "plan-unfolded": { write: halfway, open: (workspace) => workspace.button(/^Milestone 2/).click() },
  "plan-at-cap": {
    write: () =>
      halfway()
        .fail("plan_cap_reached", "The next model call would pass the plan’s cap of $5.00.")
        .pause("cap", "Milestone 2 needs more than the cap leaves."),
  },
  "plan-failed": {
    write: () =>
      halfway()
        .commit()
        .verify(FAILED)
        .end("exhausted")
        .pause("failed", "Milestone 2 still fails a check after its repairs."),
  },
  "plan-editor": {
    write: () => halfway().fail().pause("failed", "Milestone 2 could not be finished."),
    open: (workspace) => workspace.button("Edit plan").click(),
  },
  "plan-built": { write: built },
  "plan-return": {
    write: built,
    async open({ page, card }) {
      await page.addInitScript(() => localStorage.setItem("siesta:seen:session", "4"));
      await page.reload();
      await card.waitFor();
    },
  },
  continue: {
    write: () => asked().edit("src/App.tsx").fail("budget_exceeded", "The turn used all of its model calls."),
  },
  "second-look-offer": { write: () => asked().build() },
  "second-look": { write: () => asked().build().review(null, REPORT).changeNothing().end("unverified") },
  notifications: {
    write: asked,
    async open(workspace) {
      await workspace.button("Settings").click();
      await workspace.page.getByRole("menuitem", { name: "Notifications" }).click();
      await workspace.button("Add webhook").waitFor();
    },
  },
};

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    test.use(options);
    for (const [name, { write, open }] of Object.entries(STATES)) {
      test(name, ({ page }) =>
        withReplay(write(), async (url) => {
          const workspace = await WorkspacePage.open(page, url);
          await open?.(workspace);
          await shoot(page, name);
          await expectAccessible(page);
        }),
      );
    }
  });
}
