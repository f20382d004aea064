import assert from "node:assert/strict";
import { test } from "node:test";
import { holding } from "../src/words.ts";

await test("a number is not found inside a longer one", () => {
  for (const text of ["5", "Total: 5.", "$5", "1-5", "5, 6", "No.5"]) assert.match(text, holding("5"));
  for (const text of ["15", "50", "5.5", "0.5", ".5", "5,000", "-5", "−5"]) assert.doesNotMatch(text, holding("5"));
  assert.match("−5", holding("-5"));
});

await test("case and spacing are ignored, and punctuation is literal", () => {
  assert.match("ADD\n one (1)", holding("Add one (1)"));
  assert.doesNotMatch("axb", holding("a.b"));
});
