import { expect, test } from "vitest";
import { LogWriter, PASSED } from "@/testing/LogWriter";
import { timelineOf } from "./timeline";

test("a timeline pairs claims with outcomes, and leaves out what ran while its job was queued", () => {
  const writer = new LogWriter().start("First");
  const jobId = writer.message("Second");
  writer.reply("Of the first.").commit().end("unverified").start("Second", jobId).call().stream("Half");
  writer.add("effect.indeterminate", { effectId: writer.effectId, kind: "model" });
  const log = writer.edit("a.ts").commit().verify(PASSED).end("verified").start("Third").fold();

  const job = log.jobs.get(jobId);
  expect(job && timelineOf(log, job).map(({ event, outcome }) => [event.type, outcome?.type])).toEqual([
    ["user.message", undefined],
    ["job.started", undefined],
    ["turn.started", undefined],
    ["model.call", "effect.indeterminate"],
    ["tool.call", "tool.result"],
    ["file.changed", undefined],
    ["turn.completed", undefined],
    ["verification.started", "verification.completed"],
    ["job.completed", undefined],
  ]);
});
