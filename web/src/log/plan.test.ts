import { describe, expect, test } from "vitest";
import { sessionStatus } from "@/project/status";
import { FAILED, LogWriter, MILESTONES } from "@/testing/LogWriter";
import { Log } from "./log";
import { raiseOnResume, viewOfPlan } from "./plan";
import { findSeam } from "./seam";

const planned = () => new LogWriter().start("A ledger").plan(MILESTONES);
const built = () => planned().milestone(1).build().milestone(2).build().milestone(3).build();

function planOf(writer: LogWriter) {
  const plan = writer.fold().plans.latest();
  if (!plan) throw new Error("There is no plan.");
  return plan;
}

const statesOf = (writer: LogWriter) => viewOfPlan(planOf(writer)).milestones.map(({ state }) => state);
const edit = (writer: LogWriter, milestones = MILESTONES, capUsd = 5) =>
  writer.add("plan.edited", { planId: writer.planId, milestones, capUsd });

describe("the fold", () => {
  test("a milestone's state is that of its latest job", () => {
    const writer = planned().milestone(1).build().milestone(2).fail();
    expect(statesOf(writer)).toEqual(["done", "failed", "waiting"]);
    expect(statesOf(writer.milestone(2))).toEqual(["done", "running", "waiting"]);
  });

  test("a milestone in which nothing changes is done only when it is asked for again", () => {
    const changeNothing = (writer: LogWriter) =>
      writer.milestone(1).reply("It is there.").nameLatestCommit().end("unverified");
    const writer = changeNothing(planned());
    expect(statesOf(writer)[0]).toBe("failed");
    expect(statesOf(changeNothing(writer))[0]).toBe("done");
  });

  test("a removed milestone's job is not its successor's, and still counts against the cap", () => {
    const writer = planned().milestone(1).build().milestone(2).reply("Half").fail();
    edit(writer, MILESTONES.toSpliced(1, 1));
    expect(viewOfPlan(planOf(writer))).toMatchObject({
      milestones: [{ state: "done" }, { title: "Sharing", state: "waiting", jobId: null }],
      spend: { usage: { outputTokens: 600 } },
    });
  });

  test("the reviewer's cost is apart, its repairs are not, and the owner's own jobs do not count", () => {
    const writer = built().verifiedJob("Mine");
    writer.review(1, "Totals are wrong.", ["Adds up"]).commit().verify(FAILED).turn("Mend it").build();
    expect(viewOfPlan(planOf(writer))).toMatchObject({
      objective: "A ledger",
      reviews: [{ failedFlows: ["Adds up"] }],
      checkpoint: writer.fold().latestCheckpoint,
      spend: { usage: { outputTokens: 1000 } },
      reviewSpend: { usage: { outputTokens: 200 } },
    });
  });

  test("resuming raises the cap only if it paused there and was not raised since", () => {
    const writer = planned().milestone(1).fail("plan_cap_reached").pause("cap", "");
    expect(raiseOnResume(planOf(writer))).toBe(5);
    expect(raiseOnResume(planOf(edit(writer, MILESTONES.slice(1))))).toBe(5);
    expect(raiseOnResume(planOf(edit(writer, MILESTONES, 4)))).toBe(5);
    expect(raiseOnResume(planOf(edit(writer, MILESTONES, 8)))).toBeNull();
  });

  test("a stopped plan follows its last job to its end, and a later plan leaves it alone", () => {
    const writer = planned().milestone(1);
    const { planId } = writer;
    writer.add("plan.completed", { planId, outcome: "stopped" }).fail("cancelled");
    const { plans } = writer.start("Another").plan(MILESTONES).fold();
    expect(plans.get(planId)).toMatchObject({ outcome: "stopped", jobs: [{ job: { outcome: "abandoned" } }] });
    expect(plans.open()?.origin.objective).toBe("Another");
  });

  test("streamed words leave the plan the same value", () => {
    const writer = planned().milestone(1).call();
    const log = writer.fold();
    const before = log.plans.latest();
    expect(writer.stream("More").fold(log).plans.latest()).toBe(before);
  });
});

test("the session is at work after every event of a running plan", () => {
  const log = new Log();
  for (const event of built().review(1, "Fine.").changeNothing().end("unverified").events) {
    log.append(event);
    const job = log.jobs.current();
    if (job) expect(sessionStatus(job, log.plans.latest()).active, `${event.seq} ${event.type}`).toBe(true);
  }
});

test("a pause alone earns the summary card", () => {
  const writer = planned().milestone(1).fail();
  const seen = writer.head;
  const log = writer.pause("failed", "Milestone 1 could not be finished.").fold();
  expect(findSeam(log, seen)?.summary?.plans).toMatchObject([{ paused: { reason: "failed" } }]);
});

describe("the transcript", () => {
  const itemsOf = (writer: LogWriter, kind: string) =>
    writer.fold().transcript.items.filter((item) => item.kind === kind);

  test("only what a person wrote is a message", () => {
    const writer = planned().milestone(1).fail();
    writer.milestone(1, { continues: writer.jobId }).build().review(null, "Fine.");
    expect(itemsOf(writer, "user")).toMatchObject([{ text: "A ledger" }]);
    expect(itemsOf(writer, "part")).toMatchObject([
      { milestone: MILESTONES[0], job: { continues: null } },
      { job: { continues: expect.any(String) } },
    ]);
    expect(itemsOf(writer, "request")).toMatchObject([{ request: "review" }]);
    expect(itemsOf(writer, "reply").at(-1)).toMatchObject({ text: "" });
  });

  test.each(["plan", "turn"])("a steer that is logged twice, first for the %s, shows once", (first) => {
    const writer = planned().milestone(1);
    const { planId, jobId } = writer;
    const steers = [
      () => writer.add("plan.steered", { planId, text: "In blue" }),
      () => writer.add("user.steered", { jobId, text: "In blue", requestKey: null }),
    ];
    for (const steer of first === "plan" ? steers : steers.toReversed()) steer();
    expect(itemsOf(writer, "user")).toMatchObject([{ text: "A ledger" }, { text: "In blue", toPlan: true }]);
  });

  test("a block that started no plan is shown after all", () => {
    const writer = new LogWriter().start("A ledger").reply("<milestones>\n1. A: b\n</milestones>").end("unverified");
    expect(itemsOf(writer, "reply")).toMatchObject([{ showsBlock: true }]);
    expect(itemsOf(planned(), "reply")).not.toMatchObject([{ showsBlock: true }]);
  });
});
