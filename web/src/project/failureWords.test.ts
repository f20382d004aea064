import { expect, test } from "vitest";
import { LogWriter } from "@/testing/LogWriter";
import { describeSetback } from "./failureWords";
import { explainEnding, jobStatus } from "./status";

const started = () => new LogWriter().start("A clock");

function endingOf(writer: LogWriter) {
  const job = writer.fold().jobs.current();
  return job && { name: jobStatus(job).label, ending: explainEnding(job), ...describeSetback(job) };
}

test("a failed job has its cause and its next step", () => {
  expect(endingOf(started().refuseKey())).toEqual({
    name: "Failed",
    ending: "The model’s key was refused.",
    cause: expect.stringContaining("Wrong key."),
    next: expect.stringContaining("Replace the key"),
  });
  expect(endingOf(started().edit("src/App.tsx").commit().failToVerify())).toMatchObject({
    name: "Failed",
    cause: expect.stringContaining("the browser gave no report"),
    next: expect.stringContaining("Check again"),
  });
});

test("an answer to a question does not call the app unverified", () => {
  const writer = new LogWriter().verifiedJob("A clock").start("What does it do?").reply("It tells the time.");
  expect(endingOf(writer.changeNothing().end("unverified"))?.name).toBe("No changes");
});

test("a stopped job has not failed", () => {
  const writer = started();
  writer.add("job.cancel_requested", { jobId: writer.jobId }).fail("cancelled");
  expect(endingOf(writer)).toEqual({ name: "Stopped", ending: "You stopped this job." });
});
