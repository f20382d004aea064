import { expect, test } from "vitest";
import type { CheckName, CheckResult } from "@/api/generated";
import { PASSED, toured } from "@/testing/LogWriter";
import { describeCheck, failedCheckTitle, isWorthShowing } from "./checks";

const labels = (checks: CheckResult[]) =>
  checks.filter(isWorthShowing).map(({ name }) => describeCheck(name, checks).label);

test("an app with no server is shown no server check", () => {
  expect(labels(toured([])).slice(-3)).toEqual(["Preview", "Tour", "Flows"]);
  expect(labels([{ name: "start", outcome: "failed", output: "" }])).toEqual(["Server"]);
});

test("an old log's render check is not called a tour", () => {
  expect(labels(PASSED).at(-1)).toBe("First screen");
  expect(failedCheckTitle(toured([], { outcome: "failed", tried: [] }))).toBe("tour of the app");
});

test("a later version's check goes by its name", () => {
  expect(failedCheckTitle([{ name: "speed" as CheckName, outcome: "failed", output: "" }])).toBe("speed check");
});
