import { expect, test } from "vitest";
import { LogWriter } from "@/testing/LogWriter";
import { titleOf } from "./job";
import { headingOf } from "./planTitle";

test.each([
  ["# A teal clock\n\n1. Draw it.", "A teal clock"],
  ["\n## Revised plan: a `teal` clock", "a teal clock"],
  ["**A teal clock**\nDraw it.", "A teal clock"],
  ["# Planets", "Planets"],
  ["## Plan\n\n1. Draw it.", null],
  ["## Overview", null],
  ["### 1. The hands", null],
  ["Draw it.\n\n## Risks", null],
])("the heading of %j is %j", (plan, heading) => expect(headingOf(plan)).toBe(heading));

function titleOnAccepting(writer: LogWriter) {
  const log = writer.ask("Carry out the plan for: a remark", { acceptedPlan: writer.jobId }).fold();
  return log.jobs.all().map(titleOf).at(-1);
}

test("an accepted plan's job is named after the plan, and never after a remark on it", () => {
  const drafted = () => new LogWriter().propose("A clock", "Draw it.");
  expect(titleOnAccepting(drafted().propose("Teal", "Draw it in teal."))).toBe("Build the plan: A clock");
  expect(titleOnAccepting(drafted().propose("Teal", "# A teal clock"))).toBe("Build the plan: A teal clock");
  expect(titleOnAccepting(drafted().verifiedJob("Go").propose("An alarm", "Ring."))).toBe("Build the plan: An alarm");
});
