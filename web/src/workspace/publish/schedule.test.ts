import { expect, test } from "vitest";
import { describeSchedule } from "./schedule";

test.each([
  ["0 9 * * *", "Europe/Madrid", /^At 0?9:00 AM, every day \(Europe\/Madrid\)$/],
  ["@every 5m", null, /^@every 5m \(UTC\)$/],
  ["a b c d e", null, /^a b c d e \(UTC\)$/],
])("%s is put into words, or left as it is", (cron, timezone, words) => {
  expect(describeSchedule({ name: "remind", cron, timezone })).toMatch(words);
});
