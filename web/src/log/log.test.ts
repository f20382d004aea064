import { expect, test } from "vitest";
import type { SessionEvent } from "@/api/generated";
import { LogWriter } from "@/testing/LogWriter";
import { Log } from "./log";
import { routeOf, routeUrl, runningPreview } from "./preview";

const READY = { url: "http://app.localhost:7878/", port: 5173 };

test("an event is taken once, and only in order", () => {
  const { events } = new LogWriter().start("A clock");
  const log = new Log();
  const outcomes = [0, 0, 2, 1, 2].flatMap((index) => events.slice(index, index + 1)).map((event) => log.append(event));
  expect(outcomes).toEqual(["appended", "repeat", "gap", "appended", "appended"]);
  expect(log.after(0)).toEqual(events);
});

test.each([null, 7, { jobId: "another" }])("an unknown event with payload %j only moves the head", (payload) => {
  const log = new LogWriter().start("A clock").fold();
  const before = structuredClone([log.jobs.all(), log.transcript.items]);
  log.append({ type: "job.teleported", seq: 4, payload } as unknown as SessionEvent);
  expect(log.head).toBe(4);
  expect([log.jobs.all(), log.transcript.items]).toEqual(before);
});

test("the same address announced again is another preview", () => {
  const writer = new LogWriter().add("preview.ready", READY);
  expect(writer.fold().preview?.seq).toBe(1);
  expect(writer.add("preview.stopped", {}).fold().preview).toBeNull();
  expect(writer.add("preview.ready", READY).fold().preview?.seq).toBe(3);
});

test("an announcement older than a session with no sandbox is not running", () => {
  const preview = { seq: 5, url: READY.url };
  expect(runningPreview(preview, { head: 5, previewUrl: null })).toBeNull();
  expect(runningPreview(preview, { head: 4, previewUrl: null })).toBe(preview);
  expect(runningPreview(preview, { head: 9, previewUrl: READY.url })).toEqual(preview);
});

test.each([
  ["/about?tab=2#top", `${READY.url}about?tab=2#top`],
  ["about", `${READY.url}about`],
  ["", READY.url],
  ["//example.com", null],
  ["javascript:void 0", null],
  ["http://", null],
])("the route %j leads to %s", (route, url) => {
  expect(routeUrl({ seq: 1, url: READY.url }, route)).toBe(url);
});

test.each([
  ["", "/?siesta=KEY"],
  ["/about", "/about?siesta=KEY"],
  ["/find?q=a%20b&all#top", "/find?q=a%20b&all&siesta=KEY#top"],
  ["/?siesta=old", "/?siesta=KEY"],
])("the route %j keeps the key of a preview on its own port", (route, path) => {
  expect(routeUrl({ seq: 1, url: "http://box:9000/?siesta=KEY" }, route)).toBe(`http://box:9000${path}`);
});

test("a path that the app reports is a route only if it stays in the app, and never shows the key", () => {
  const preview = { seq: 1, url: "http://siesta.test:9000/?siesta=key" };
  expect(routeOf(preview, "/a?siesta=key&b=%20#c")).toBe("/a?b=%20#c");
  for (const path of [
    "//other.test/",
    "/\\other.test/",
    "/.//other.test",
    "javascript:0",
    "blob:http://siesta.test:9000/a",
  ])
    expect(routeOf(preview, path)).toBeNull();
});

test("a held release counts as published once its owner lets it through", () => {
  const writer = new LogWriter().change("publish").end("abandoned");
  expect(writer.fold().jobs.current()).toMatchObject({ servedLater: false });
  const log = writer.add("site.published", { url: READY.url, releaseId: writer.jobId, commitSha: "a" }).fold();
  expect(log.jobs.current()).toMatchObject({ outcome: "abandoned", servedLater: true });
});

test("only a commit that changed the server is one that the preview must load again for", () => {
  const change = (path: string) => ({
    path,
    changeType: "modified" as const,
    diff: "",
    blobId: null,
    toolCallId: null,
  });
  const writer = new LogWriter().start("A list").add("file.changed", change("server/routes.ts")).commit();
  const { latestCommit: first } = writer.fold();
  const log = writer.turn("Mend it").add("file.changed", change("src/server.ts")).commit().fold();
  expect([log.latestServerCommit, log.latestCommit === first]).toEqual([first, false]);
});
