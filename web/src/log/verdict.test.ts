import { describe, expect, test } from "vitest";
import { explainEnding } from "@/project/status";
import { FAILED, LogWriter, PASSED } from "@/testing/LogWriter";
import { diffsOf } from "@/workspace/diffs/turnDiffs";
import { firstCommitToUndo } from "./job";
import { findSeam } from "./seam";
import { endedUnchecked, needsCheck } from "./verdict";

const committed = () => new LogWriter().start("A clock").edit("src/App.tsx").commit();
const unchecked = () => committed().failToVerify();
const isOffered = (writer: LogWriter) => needsCheck(writer.fold());

describe("checking again", () => {
  test("is not offered for the bare template, or for a commit that passed or failed", () => {
    expect(isOffered(new LogWriter())).toBe(false);
    expect(isOffered(new LogWriter().start("Hello").changeNothing().end("unverified"))).toBe(false);
    expect(isOffered(new LogWriter().verifiedJob("A clock"))).toBe(false);
    expect(isOffered(committed().verify(FAILED).end("exhausted"))).toBe(false);
  });

  test("is offered when the checks could not be run, or were stopped", () => {
    expect(isOffered(unchecked())).toBe(true);
    const writer = committed();
    const { jobId } = writer;
    writer.add("verification.started", { jobId }).add("job.cancel_requested", { jobId });
    expect(isOffered(writer)).toBe(false);
    expect(isOffered(writer.end("abandoned"))).toBe(true);
  });

  test("is offered for a repair's commit, though the one before it has a verdict", () => {
    expect(isOffered(committed().verify(FAILED).turn("Mend it").commit().failToVerify())).toBe(true);
  });

  test("stays on offer after a job that changed nothing, but not during it", () => {
    const writer = unchecked().start("What does it do?");
    expect(isOffered(writer)).toBe(false);
    expect(isOffered(writer.changeNothing().end("unverified"))).toBe(true);
  });

  test("is not offered while a job has yet to start", () => {
    const writer = unchecked();
    const jobId = writer.message("Next");
    expect(isOffered(writer)).toBe(false);
    expect(isOffered(writer.end("abandoned", jobId))).toBe(true);
  });

  test("is offered until a check gives a verdict", () => {
    const writer = unchecked().change("check").nameLatestCommit().failToVerify();
    expect(isOffered(writer)).toBe(true);
    expect(isOffered(writer.change("check").nameLatestCommit().verify(FAILED).end("exhausted"))).toBe(false);
  });

  test("leaves an earlier verdict standing if it is stopped, and is offered again if it could not be run", () => {
    const checking = () => new LogWriter().verifiedJob("A clock").change("check").nameLatestCommit();
    const stopped = checking();
    expect(isOffered(stopped.add("job.cancel_requested", { jobId: stopped.jobId }).end("abandoned"))).toBe(false);
    expect(isOffered(checking().failToVerify())).toBe(true);
  });

  test("takes the place of another try only where the work is committed", () => {
    const endings = [
      unchecked(),
      committed().verify(FAILED).turn("Mend it").changeNothing().failToVerify(),
      new LogWriter().start("A clock").end("abandoned"),
    ];
    expect(endings.flatMap((writer) => writer.fold().jobs.all().map(endedUnchecked))).toEqual([true, true, false]);
  });
});

describe("a commit that is named again", () => {
  test.each([
    ["a check", (writer: LogWriter) => writer.change("check")],
    ["a build", (writer: LogWriter) => writer.start("Go on")],
  ])("is not the work of %s", (_name, begin) => {
    const writer = unchecked();
    const seen = writer.head;
    const log = begin(writer).nameLatestCommit().verify(PASSED).checkpoint().end("verified").fold();
    const jobs = log.jobs.all();

    expect(jobs.flatMap(diffsOf)).toMatchObject([{ objective: "A clock" }]);
    expect(jobs.map(firstCommitToUndo)).toEqual([log.latestCommit, undefined]);
    expect(log.jobs.thatMade(log.latestCheckpoint ?? "")).toBe(jobs[0]);
    expect(log.transcript.items.filter(({ kind }) => kind === "commit")).toMatchObject([
      { reused: false },
      { reused: true },
    ]);
    expect(findSeam(log, seen)?.summary?.filesChanged).toBe(0);
  });

  test("leaves the repair that follows it a diff of its own", () => {
    const log = unchecked().start("Go on").nameLatestCommit().verify(FAILED).turn("Mend it").commit().fold();
    expect(log.jobs.all().flatMap(diffsOf)).toMatchObject([{ label: "Diff" }, { label: "Diff of repair 1" }]);
    expect(log.jobs.all().map(firstCommitToUndo).at(-1)).toBe(log.latestCommit);
  });

  test("is said to be earlier work when it passes", () => {
    const log = unchecked().start("Go on").nameLatestCommit().verify(PASSED).end("verified").fold();
    expect(log.jobs.all().map(explainEnding).at(-1)).toContain("earlier work");
  });

  test("is one checkpoint, however often it is checked", () => {
    const writer = new LogWriter().verifiedJob("A clock");
    const { jobId } = writer;
    const log = writer.change("check").nameLatestCommit().verify(PASSED).checkpoint().end("verified").fold();
    expect([...log.jobs.firstCheckpoints()]).toEqual([[log.latestCommit, jobId]]);
  });

  test("may be the template's, which is no check's work either", () => {
    expect(new LogWriter().change("check").commit().fold().jobs.all().flatMap(diffsOf)).toEqual([]);
  });
});

test("a job keeps each notice about its own checks once, for its ending", () => {
  const writer = committed().warn("checks_changed", "Scripts changed.").verify(FAILED).turn("Mend it").commit();
  writer.warn("checks_changed", "Scripts changed.").warn("tests_corrected", "A test was corrected.");
  const log = writer.warn("render_absent", "No browser.").fold();
  expect(log.jobs.current()?.caveats.map(({ code }) => code)).toEqual(["checks_changed", "tests_corrected"]);
  expect(log.transcript.items.filter(({ kind }) => kind === "notice")).toMatchObject([
    { notice: { code: "render_absent" } },
  ]);
});
