import { expect, test } from "vitest";
import { FAILED, LogWriter } from "@/testing/LogWriter";

const items = (writer: LogWriter) => writer.fold().transcript.items;
const kinds = (writer: LogWriter) => items(writer).map((item) => item.kind);
const started = () => new LogWriter().start("A clock");

test("the batches of a reply join into one item", () => {
  const writer = started().call().stream("Hel", "lo");
  expect(items(writer)[1]).toMatchObject({ kind: "reply", text: "Hello", state: "streaming" });
  expect(items(writer.result("Hello")).slice(1)).toMatchObject([{ text: "Hello", state: "whole" }]);
});

test("a reply that only asks for tools leaves no item", () => {
  expect(kinds(started().reply().edit("a.ts"))).toEqual(["user", "tool"]);
});

test("a failed call keeps its text as broken off, and the next call is another reply", () => {
  const error = { kind: "transient", message: "Overloaded", retryAfterMs: null } as const;
  const writer = started().call().stream("Half a").result("", error).reply("Whole.");
  expect(items(writer).slice(1)).toMatchObject([
    { text: "Half a", state: "broken", error },
    { text: "Whole.", state: "whole" },
  ]);
});

test("a tool's call, output, diffs and result are one item", () => {
  const writer = started().tool("run_command", { command: "ls" }).output("a\n").output("b\n").changed("a.ts");
  expect(items(writer)[1]).toMatchObject({ streamed: "a\nb\n", changes: [{ path: "a.ts" }], result: null });
  expect(items(writer.toolResult("run_command", "Done")).slice(1)).toMatchObject([{ result: { output: "Done" } }]);
});

test("the changes that commands made are grouped by turn", () => {
  const writer = started()
    .changed("a.ts", null)
    .changed("b.ts", null)
    .commit()
    .verify(FAILED)
    .turn("Mend it")
    .changed("c.ts", null);
  expect(kinds(writer)).toEqual(["user", "changes", "commit", "verification", "repair", "changes"]);
  expect(items(writer)[1]).toMatchObject({ changes: [{ path: "a.ts" }, { path: "b.ts" }] });
});

test("a queued message appears when its job starts", () => {
  const writer = started();
  const jobId = writer.message("Make it blue");
  writer.add("job.queued", { jobId }).reply("Still on the clock.").end("unverified").start("Make it blue", jobId);
  expect(kinds(writer)).toEqual(["user", "reply", "ending", "user"]);
});

test("a queued message that was cancelled is kept, with no ending", () => {
  const writer = started();
  const jobId = writer.message("Make it blue");
  writer.add("job.queued", { jobId }).end("abandoned", jobId);
  expect(items(writer).slice(1)).toMatchObject([{ kind: "user", text: "Make it blue", state: "cancelled" }]);
});

test("a job's ending leaves no verification running and no pause waiting", () => {
  const writer = started();
  const { jobId } = writer;
  writer.add("verification.started", { jobId }).add("job.paused", { jobId, reason: "interrupted" }).end("abandoned");
  expect(items(writer).slice(1)).toMatchObject([{ state: "unfinished" }, { settled: true }, { kind: "ending" }]);
});

test("the demo's replies are marked as scripted", () => {
  const writer = new LogWriter();
  writer.start("A clock", writer.message("A clock", { model: "demo/scripted" })).reply("Hello");
  expect(items(writer)[1]).toMatchObject({ scripted: true });
});

test("what Siesta tells the model is left out", () => {
  expect(kinds(started().add("context.note", { text: "The last turn failed." }))).toEqual(["user"]);
});

test("an event replaces no item but its own, so no other row is drawn again", () => {
  const writer = new LogWriter().verifiedJob("First").start("Second").call().stream("a");
  const log = writer.fold();
  const before = [...log.transcript.items];
  writer.stream("b").fold(log);
  expect(log.transcript.items.filter((item, index) => item !== before[index])).toMatchObject([{ text: "ab" }]);
});

const SUMMARIZE = { turns: 2, instructions: "Summarize" };

test("a summary is never a reply, whether it comes, fails or is lost", () => {
  const done = started().call(SUMMARIZE).result("So far");
  done.add("context.compacted", { callId: done.effectId, summary: "So far", turns: 2 });
  expect(items(done).slice(1)).toMatchObject([{ kind: "compaction", state: "done", summary: "So far" }]);

  const failed = started().call(SUMMARIZE).result("", { kind: "transient", message: "Down", retryAfterMs: null });
  const lost = started().call(SUMMARIZE);
  lost.add("effect.indeterminate", { effectId: lost.effectId, kind: "model" });
  for (const writer of [failed, lost])
    expect(items(writer).slice(1)).toMatchObject([{ kind: "compaction", state: "failed" }]);
});

test("a message branches from the end of the job that ran before it", () => {
  const writer = started();
  const [withdrawn, next] = [writer.message("Never mind"), writer.message("Next")];
  const boundary = writer.end("abandoned", withdrawn).commit().end("unverified").head;
  const messages = items(writer.start("Next", next)).filter((item) => item.kind === "user");
  expect(messages.map((message) => message.boundary)).toEqual([undefined, undefined, boundary]);
});

test("a policy that is logged again unchanged is not news", () => {
  const policy = { mode: "ask", jobCapUsd: 1, projectCapUsd: null } as const;
  expect(kinds(new LogWriter().add("project.configured", policy).add("project.configured", policy))).toEqual([
    "policy",
  ]);
});

test("a model that can't see leaves no broken reply", () => {
  const error = { kind: "no_vision", message: "No images", retryAfterMs: null } as const;
  expect(kinds(started().call().result("", error))).toEqual(["user"]);
});

test("the site, the environment and pushes have items, with or without a job", () => {
  const writer = new LogWriter()
    .add("env.changed", { names: ["KEY"] })
    .add("session.pushed", { url: "http://127.0.0.1/a.git", branch: "main", commitSha: "a" })
    .change("publish")
    .add("site.published", { url: "http://a.localhost/", releaseId: "1", commitSha: "a" })
    .end("unverified")
    .add("site.unpublished", {});
  expect(kinds(writer)).toEqual(["env", "push", "change", "published", "ending", "unpublished"]);
});

test("a command that is stopped, or never run, has not failed", () => {
  const writer = new LogWriter().start("A clock").tool("run_command", {}).toolResult("run_command", "Exit 1", false);
  writer.tool("run_command", {}).add("job.cancel_requested", { jobId: writer.jobId });
  writer.toolResult("run_command", "Killed", false);
  writer.tool("run_command", {}).toolResult("run_command", "Not run: the turn ended first.", false);
  expect(writer.fold().transcript.items.filter(({ kind }) => kind === "tool")).toMatchObject([
    { stopped: false, declined: false },
    { stopped: true, declined: false },
    { declined: true },
  ]);
});

test("queued messages that steer one after another each show once, and none as cancelled", () => {
  const writer = started();
  const texts = ["Make it blue", "Make it round"];
  const queued = texts.map((text) => {
    const jobId = writer.message(text);
    writer.add("job.queued", { jobId });
    return jobId;
  });
  for (const text of texts) writer.add("user.steered", { jobId: writer.jobId, text, requestKey: text });
  for (const jobId of queued) writer.end("abandoned", jobId);
  expect(items(writer).slice(1)).toMatchObject(texts.map((text) => ({ text, state: "steered" })));
});
