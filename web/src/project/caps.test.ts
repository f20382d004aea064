import { expect, test } from "vitest";
import { parseCap } from "./caps";

test.each([
  [" ", null],
  ["0", 0],
  ["$ 2.50", 2.5],
  ["2,50", 2.5],
  [".5", 0.5],
  ["1,000", undefined],
  ["-1", undefined],
  ["$", undefined],
  ["five", undefined],
])("%j is read as %s", (typed, cap) => expect(parseCap(typed)).toBe(cap));
