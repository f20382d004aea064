import { expect, test } from "vitest";
import { LogWriter, PASSED } from "@/testing/LogWriter";
import { findSeam } from "./seam";

/** Leaves during a job's first turn, and returns after `meanwhile`. */
function leaveAndReturn(meanwhile: (writer: LogWriter) => unknown) {
  const writer = new LogWriter().start("A clock").reply("On it.");
  const seen = writer.head;
  meanwhile(writer);
  const log = writer.fold();
  return { writer, log, seam: findSeam(log, seen) };
}

test("a session that was never opened has no seam, but one opened while empty does", () => {
  const log = new LogWriter().verifiedJob("A clock").fold();
  expect(findSeam(log, null)).toBeNull();
  expect(findSeam(log, 0)).toMatchObject({ index: 0, summary: { endedJobs: [{ outcome: "verified" }] } });
});

test("events with nothing to read earn no seam", () => {
  expect(leaveAndReturn((writer) => writer.add("preview.stopped", {}).call()).seam).toBeNull();
});

test("mere activity earns a seam and no card", () => {
  expect(leaveAndReturn((writer) => writer.edit("a.ts").commit().verify(PASSED)).seam).toMatchObject({
    index: 2,
    summary: null,
  });
});

test("a checkpoint alone earns a card", () => {
  const { seam } = leaveAndReturn((writer) => writer.checkpoint());
  expect(seam).toMatchObject({ index: 2, summary: { endedJobs: [], checkpoint: expect.any(String) } });
});

test("several endings share one card, which counts each committed file once", () => {
  const { seam } = leaveAndReturn((writer) => {
    writer.edit("shelved.ts").add("turn.failed", { reason: "internal", message: "", shelfSha: null }).end("abandoned");
    writer.verifiedJob("Second").verifiedJob("Third");
  });
  expect(seam?.summary?.endedJobs.map((job) => job.outcome)).toEqual(["abandoned", "verified", "verified"]);
  expect(seam?.summary?.filesChanged).toBe(1);
});

test("a reply that was half read lies below the seam", () => {
  const writer = new LogWriter().start("A clock").call().stream("Half");
  const seen = writer.head;
  expect(findSeam(writer.stream(" and half").fold(), seen)?.index).toBe(1);
});

test("later events leave the card alone", () => {
  const { writer, log, seam } = leaveAndReturn((away) => away.end("unverified"));
  const atReturn = structuredClone(seam);
  writer.verifiedJob("Later").fold(log);
  expect(seam).toEqual(atReturn);
});
