import { expect, test } from "vitest";
import type { Release, Site } from "@/api/generated";
import { LogWriter } from "@/testing/LogWriter";
import { describeStanding, standingOf } from "./standing";

const log = new LogWriter().verifiedJob("A clock").verifiedJob("Make it blue").fold();
const [earlier = "", latest = ""] = log.jobs.firstCheckpoints().keys();

const at = (hour: number) => new Date(Date.UTC(2026, 0, 1, hour)).toISOString();
const release = (commitSha: string, hour: number): Release => ({
  releaseId: `built at ${hour}`,
  commitSha,
  createdAt: at(hour),
  hasServer: false,
});
const serving = (served: Release, more: Partial<Site> = {}): Site => ({
  url: "http://site.test/",
  releaseId: served.releaseId,
  releases: [served],
  valuesChangedAt: null,
  ...more,
});

test("a site is behind only if it shows an earlier checkpoint of this session", () => {
  expect(standingOf(serving(release(latest, 1)), log)).toBe("current");
  expect(standingOf(serving(release(earlier, 1)), log)).toBe("behind");
  expect(standingOf(serving(release("made after this branch left", 1)), log)).toBe("other branch");
  expect(standingOf(serving(release(latest, 1), { url: null, releaseId: null }), log)).toBe("unpublished");
});

test("a rollback past a changed value is not up to date", () => {
  const [before, after] = [release(latest, 1), release(latest, 3)];
  const history = { releases: [after, before], valuesChangedAt: at(2) };
  expect(describeStanding(serving(after, history), log)).toContain("up to date");
  expect(describeStanding(serving(before, history), log)).toContain("before an environment value changed");
});

test("a value that changes during the build is not in it", () => {
  const writer = new LogWriter().verifiedJob("A clock").change("publish");
  const soon = (seconds: number) => new Date(Date.now() + seconds * 1000).toISOString();
  const building = writer.fold();
  const built = { ...release(building.latestCheckpoint ?? "", 1), releaseId: writer.jobId, createdAt: soon(20) };
  expect(standingOf(serving(built, { valuesChangedAt: soon(10) }), building)).toBe("old values");
});
