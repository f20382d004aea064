import { expect, test } from "vitest";
import { viewOfPlan } from "@/log/plan";
import { LogWriter, MILESTONES } from "@/testing/LogWriter";
import { changesIn, draftOf } from "./draft";

const plan = new LogWriter().start("A ledger").plan(MILESTONES).fold().plans.latest();
if (!plan) throw new Error("There is no plan.");
const draft = draftOf(viewOfPlan(plan));

test("only what was changed is sent", () => {
  expect(changesIn(draft)).toEqual({});
  expect(changesIn({ ...draft, cap: "$7,50" })).toEqual({ capUsd: 7.5 });
  expect(changesIn({ ...draft, milestones: draft.milestones.slice(0, 2) })).toEqual({
    milestones: MILESTONES.slice(0, 2),
  });
});

test.each(["", "0", "lots"])("%j is no cap for a plan", (cap) => expect(changesIn({ ...draft, cap })).toBeNull());
