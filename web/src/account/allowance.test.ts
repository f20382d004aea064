import { expect, test } from "vitest";
import { describeAllowance } from "./allowance";

test.each([
  [null, 1.5, "$1.50 spent this month, with no limit"],
  [5, 1.5, "$3.50 of $5.00 left this month"],
  [0.1, 0.4, "$0.40 spent this month, $0.30 over the $0.10 allowed"],
  [0.3, 0.1 + 0.2, "$0.00 of $0.30 left this month"],
  [0, 0, "$0.00 of $0.00 left this month"],
])("an allowance of %j with %j spent reads %j", (allowanceUsd, allowanceSpentUsd, words) => {
  expect(describeAllowance({ allowanceUsd, allowanceSpentUsd })).toBe(words);
});
