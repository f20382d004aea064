import { expect, test } from "vitest";
import { parsePrice } from "./price";

test.each([
  ["", "", "", null],
  ["0", "0", "", { input: 0, output: 0, cacheRead: null }],
  ["$2", "10,5", ".2", { input: 2, output: 10.5, cacheRead: 0.2 }],
  ["2", "", "", undefined],
  ["", "", "1", undefined],
  ["2", "ten", "", undefined],
  ["2", "10", "-1", undefined],
])("%j in, %j out and %j cached is %j", (input, output, cacheRead, price) => {
  expect(parsePrice({ input, output, cacheRead })).toEqual(price);
});
