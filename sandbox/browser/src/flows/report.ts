// Reads the flows out of Playwright's JSON report.

import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import type { JSONReport, JSONReportSuite, JSONReportTest, JSONReportTestResult } from "@playwright/test/reporter";
import type { Outcome } from "../protocol.ts";

const MARKED_TO_FAIL =
  "It is marked with test.fail(), which never counts as a pass. Make it pass, and remove the mark.";

export interface Flow {
  title: string;
  /** Relative to the project. */
  file: string;
  line: number;
  outcome: Outcome;
  flaky: boolean;
  /** The first attempt's errors. */
  error: string;
  /** The last attempt's errors. */
  lastError: string;
  /** When the last attempt began, or 0 if there was none. */
  startedAt: number;
  /** The page's accessibility tree when the first attempt failed. */
  snapshot: string | undefined;
  screenshot: string | undefined;
}

export function flowsOf(report: JSONReport): Flow[] {
  return report.suites.flatMap((suite) => {
    // A flow belongs to the file that Playwright picked up, even if a function from another file declared it.
    const file = path.relative(".", path.resolve(report.config.rootDir, suite.file));
    return flowsIn(suite, file, []);
  });
}

function flowsIn(suite: JSONReportSuite, file: string, titles: string[]): Flow[] {
  const own = suite.specs.flatMap((spec) => {
    const runs = suite.specs.filter(({ title }) => title === spec.title).flatMap(({ tests }) => tests);
    return spec.tests.map((test) => {
      const project = runs.length > 1 && test.projectName ? ` (${test.projectName})` : "";
      return flowOf(test, [...titles, spec.title].filter(Boolean).join(" › ") + project, file, spec.line);
    });
  });
  const nested = (suite.suites ?? []).flatMap((inner) => flowsIn(inner, file, [...titles, inner.title]));
  return [...own, ...nested].toSorted((a, b) => a.line - b.line);
}

function flowOf(test: JSONReportTest, title: string, file: string, line: number): Flow {
  const outcome = outcomeOf(test);
  const failure = test.results.find(({ errors }) => errors.length > 0);
  const last = test.results.at(-1);
  const pictured = outcome === "failed" ? (failure ?? last) : last;
  const screenshot = pictured?.attachments.find(({ name, path }) => name === "screenshot" && path && existsSync(path));
  return {
    title,
    file,
    line,
    outcome,
    flaky: outcome === "passed" && test.status === "flaky",
    error: test.expectedStatus === "failed" ? `${MARKED_TO_FAIL}\n${errorOf(failure)}` : errorOf(failure),
    lastError: errorOf(last),
    startedAt: last ? Date.parse(last.startTime) : 0,
    snapshot: snapshotOf(failure),
    screenshot: screenshot?.path,
  };
}

function outcomeOf({ status, expectedStatus }: JSONReportTest): Outcome {
  if (status === "skipped") return "absent";
  return status === "unexpected" || expectedStatus === "failed" ? "failed" : "passed";
}

function errorOf(attempt: JSONReportTestResult | undefined): string {
  return attempt?.errors.map(({ message }) => message).join("\n") ?? "";
}

function snapshotOf(attempt: JSONReportTestResult | undefined): string | undefined {
  const file = attempt?.attachments.find(({ name }) => name === "error-context")?.path;
  if (!file || !existsSync(file)) return undefined;
  const tree = readFileSync(file, "utf8").match(/^```yaml\n(.*?)^```/ms)?.[1];
  // References and nameless wrappers would take room from what the page says.
  return tree
    ?.replace(/ \[(ref=\w+|cursor=pointer|active)\]/g, "")
    .replace(/^ *- generic:?\n/gm, "")
    .trimEnd();
}
