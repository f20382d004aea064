// States that the real stack reaches only after a crash or many minutes, drawn from written logs.

import { FAILED, LogWriter, PASSED, toured, tried } from "@/testing/LogWriter";
import { expectAccessible } from "./support/axe";
import { test } from "./support/fixtures";
import { withReplay } from "./support/ReplayServer";
import { DEVICES, shoot } from "./support/shoot";
import { WorkspacePage } from "./support/WorkspacePage";

const STATES: Record<string, (writer: LogWriter) => unknown> = {
  paused(writer) {
    writer.tool("run_command", { command: "npm install date-fns" });
    writer
      .add("effect.indeterminate", { effectId: writer.effectId, kind: "tool" })
      .toolResult("run_command", "Unknown", false);
    writer
      .call()
      .add("agent.thinking", { callId: writer.effectId, text: "Check whether it was installed." })
      .stream("Let me see whether");
    writer.add("effect.indeterminate", { effectId: writer.effectId, kind: "model" });
    writer.add("job.paused", { jobId: writer.jobId, reason: "interrupted" });
  },
  exhausted(writer) {
    writer.commit().verify(PASSED).checkpoint().end("verified").start("Add a total");
    for (let repair = 0; repair < 3; repair++) writer.commit().verify(FAILED).turn("Mend it").edit("src/App.tsx");
    writer.commit().verify(FAILED);
    writer.add("system.notice", {
      level: "warning",
      code: "repairs_exhausted",
      text: "The checks still fail after 3 repairs.",
    });
    writer.end("exhausted");
  },
  verifying(writer) {
    writer.changed("package.json", null).commit().verify(PASSED).checkpoint().end("verified").start("Add a chart");
    writer.add("system.notice", { level: "info", code: "unknown_price", text: "This model’s price is not known." });
    writer.edit("src/Chart.tsx").commit().add("verification.started", { jobId: writer.jobId });
  },
  summarizing(writer) {
    const compaction = { turns: 12, instructions: "" };
    writer.commit().end("unverified").start("Add a chart").call(compaction);
    writer.add("effect.indeterminate", { effectId: writer.effectId, kind: "model" });
    writer.commit().end("unverified").start("Label its axes").call(compaction).result("Objective: spending by month.");
    writer.add("context.compacted", { callId: writer.effectId, summary: "Objective: spending by month.", turns: 12 });
  },
  "failed-flow"(writer) {
    const advice = ["At phone size, /report scrolls sideways by 48 pixels.", "On /, a button has no name."];
    writer.tool("run_command", { command: "browse 'goto /report'" }).toolResult("run_command", "").look("report.png");
    writer.commit().verify(toured([tried("Shows a total for each month", "failed")], { advice }));
    writer.turn("Mend it");
  },
  tried(writer) {
    const flows = ["Adds an expense", "Shows a total for each month, with the latest month first", "Deletes one"];
    const checks = toured([...flows.map((title) => tried(title)), tried("Exports a file", "absent")], {
      tried: ["/", "/report", "/settings"].map((title) => tried(title)),
    });
    writer.commit().warn("tests_corrected", "A repair corrected a test that this job wrote: e2e/totals.e2e.ts.");
    writer.verify(checks).checkpoint().end("verified");
  },
  silent(writer) {
    writer
      .call()
      .result("", { kind: "unavailable", message: "The provider sent nothing for 300 s.", retryAfterMs: null });
    writer.backdate(5).call().backdate(2);
  },
  "refused-key"(writer) {
    writer.refuseKey();
  },
  "revised-plan"(writer) {
    writer.commit().end("unverified").propose("Add a chart", "1. Draw a bar for each month.");
    writer.propose("Make it a line", "## A line chart\n\n1. Draw a point for each month.\n2. Join them.");
  },
  unchecked(writer) {
    writer.commit().failToVerify();
  },
  "over-budget"(writer) {
    writer.add("turn.failed", {
      reason: "budget_exceeded",
      message: "The turn used all of its model calls.",
      shelfSha: "a".repeat(40),
    });
    writer.end("abandoned");
  },
};

const IN_THE_HISTORY = new Set(["exhausted", "refused-key"]);

for (const { name: device, options } of DEVICES) {
  test.describe(device, () => {
    test.use(options);
    for (const [name, write] of Object.entries(STATES)) {
      test(name, async ({ page }) => {
        const writer = new LogWriter().start("Show my spending by month");
        write(
          writer
            .reply("I’ll group the entries in `src/App.tsx`:\n\n- one row for each **month**\n- a total at the foot")
            .edit("src/App.tsx"),
        );
        await withReplay(writer, async (url) => {
          const workspace = await WorkspacePage.open(page, url);
          await shoot(page, name);
          await expectAccessible(page);
          if (!IN_THE_HISTORY.has(name)) return;
          await workspace.button("Job history").click();
          await shoot(page, `${name}-history`);
          await expectAccessible(page);
        });
      });
    }
  });
}
