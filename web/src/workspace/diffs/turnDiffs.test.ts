import { expect, test } from "vitest";
import { LogWriter } from "@/testing/LogWriter";
import { diffsOf } from "./turnDiffs";

const diffsIn = (writer: LogWriter) => writer.fold().jobs.all().flatMap(diffsOf);

test("the last commit of an import or a pull does not pass for all of it", () => {
  expect(diffsIn(new LogWriter().change("import").commit())).toEqual([]);
  const pull = new LogWriter().change("pull");
  pull.add("merge.tried", { jobId: pull.jobId, baseSha: "before", outcome: "fast_forward", conflicts: [], added: [] });
  expect(diffsIn(pull.commit())).toMatchObject([{ base: "before" }]);
});
