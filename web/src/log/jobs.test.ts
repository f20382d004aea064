import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import type { JobView, SessionEvent } from "@/api/generated";
import { FAILED, LogWriter } from "@/testing/LogWriter";
import { viewOf } from "./job";
import { Log } from "./log";

const FIXTURES = new URL("../../../events/fixtures/", import.meta.url);

describe("the fixtures shared with the Rust fold", () => {
  const names = readdirSync(FIXTURES).filter((name) => name.endsWith(".json"));

  test("exist", () => expect(names).not.toHaveLength(0));

  test.each(names)("%s", (name) => {
    const { events, jobs } = JSON.parse(readFileSync(new URL(name, FIXTURES), "utf8")) as {
      events: SessionEvent[];
      jobs: JobView[];
    };
    const log = new Log();
    for (const event of events) expect(log.append(event)).toBe("appended");
    expect(log.jobs.all().map(viewOf)).toStrictEqual(jobs);
  });
});

const views = (writer: LogWriter) => writer.fold().jobs.all().map(viewOf);

test("a repair's spend is kept apart from the user's turn", () => {
  const writer = new LogWriter()
    .start("A clock")
    .reply("One")
    .reply("Two")
    .commit()
    .verify(FAILED)
    .turn("Mend it")
    .reply("Three");
  expect(views(writer)).toMatchObject([
    { phase: "repairing", repairs: 1, checks: FAILED, spend: { costUsd: 0.04 }, repairSpend: { costUsd: 0.02 } },
  ]);
});

test("a lost model call is charged its estimate", () => {
  const writer = new LogWriter().start("A clock").call();
  writer.add("effect.indeterminate", { effectId: writer.effectId, kind: "model" });
  expect(views(writer)[0]?.spend).toMatchObject({ usage: { inputTokens: 900, outputTokens: 0 }, costUsd: 0.01 });
});

test("cancelling a queued job leaves the open one current", () => {
  const writer = new LogWriter().start("First");
  const jobId = writer.message("Second");
  const log = writer.add("job.queued", { jobId }).fold();
  expect(log.jobs.queued()).toMatchObject([{ objective: "Second" }]);

  writer.end("abandoned", jobId).fold(log);
  expect(log.jobs.queued()).toEqual([]);
  expect(log.jobs.current()).toMatchObject({ objective: "First", outcome: null });
});

describe("the turn to carry on", () => {
  const failed = () => new LogWriter().start("A clock").fail();
  const toCarryOn = (writer: LogWriter) => writer.fold().jobs.toCarryOn()?.objective;

  test("outlasts a check, a publication and a withdrawn message", () => {
    const writer = failed().change("check").end("verified").change("publish").fail();
    expect(toCarryOn(writer.end("abandoned", writer.message("Never mind")))).toBe("A clock");
  });

  test("is gone once another job is asked for, or has touched the files", () => {
    const writer = failed();
    writer.message("Something else");
    expect(toCarryOn(writer)).toBeUndefined();
    expect(toCarryOn(failed().change("restore").fail())).toBeUndefined();
  });

  test("is never half a merge, but may be its repair", () => {
    const merging = () => new LogWriter().ask("Resolve", { merges: "a".repeat(40) });
    expect(toCarryOn(merging().fail())).toBeUndefined();
    expect(toCarryOn(merging().commit().verify(FAILED).turn("Mend it").fail())).toBe("Resolve");
  });
});
