import assert from "node:assert/strict";
import { test } from "node:test";
import { clip, tail } from "../src/text.ts";

void test("a cut leaves an environment value whole, or leaves it out", () => {
  process.env.WEATHER_KEY = "QWXZQWXZQWXZ";
  const text = `before ${process.env.WEATHER_KEY} after`;
  for (let length = 1; length <= text.length; length++) {
    for (const cut of [clip(text, length), tail(text, length)]) {
      assert.ok(cut.length <= length, cut);
      assert.doesNotMatch(cut.replace(process.env.WEATHER_KEY, ""), /[QWXZ]/);
    }
  }
  assert.equal(clip(text, 4), "bef…");
  assert.equal(tail(text, 4), "…ter");
});
