import { expect, test } from "vitest";
import type { CheckResult } from "@/api/generated";
import { FAILED, LogWriter, PASSED, toured, tried } from "@/testing/LogWriter";
import { reportTried } from "./tried";

const reportOf = (writer: LogWriter) => writer.fold().jobs.all().map(reportTried).at(-1);
const checked = (checks: CheckResult[]) => new LogWriter().start("A clock").commit().verify(checks);
const gapOf = (checks: CheckResult[]) => reportOf(checked(checks))?.gap;
const NO_FLOWS = "Nothing that you asked for was tried step by step.";

test("the flows and the pages are those of the last verification", () => {
  const writer = checked(toured([tried("Shows the time", "failed")])).turn("Mend it");
  expect(reportOf(writer.commit().verify(toured([tried("Shows the time")])))).toEqual({
    flows: [tried("Shows the time")],
    pages: [tried("/")],
    gap: null,
  });
});

test("a repair that was never checked is not credited with what was tried before it", () => {
  const writer = checked(toured([tried("Shows the time", "failed")])).turn("Mend it");
  expect(reportOf(writer.commit().failToVerify())).toEqual({
    flows: [],
    pages: [],
    gap: "Nothing was tried, because the checks did not finish.",
  });
});

test("no flows, or only skipped ones, are said to be none", () => {
  expect(gapOf(toured([]))).toBe(NO_FLOWS);
  expect(gapOf(toured([tried("Shows the time", "absent")]))).toBe(NO_FLOWS);
  expect(gapOf(toured([], { outcome: "failed" }))).toBe(NO_FLOWS);
});

test("a missing browser is told apart from a check that failed before the tour", () => {
  expect(gapOf(toured([], { outcome: "absent", tried: [] }))).toContain("Siesta had none");
  expect(gapOf(FAILED)).toContain("the type check failed");
});

test("a log from before the tour claims only the first screen", () => {
  expect(gapOf(PASSED)).toBe(`Only the first screen was opened. ${NO_FLOWS}`);
});

test("a publication, a plan and a job that changed nothing have no list", () => {
  const plan = new LogWriter().start("A clock");
  plan.add("plan.proposed", { jobId: plan.jobId, text: "Draw it." });
  for (const writer of [new LogWriter().change("publish"), plan, new LogWriter().start("Hello")])
    expect(reportOf(writer.changeNothing().end("unverified"))).toBeNull();
});
