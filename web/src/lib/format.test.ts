import { expect, test } from "vitest";
import { NO_SPEND } from "@/log/spend";
import { formatAgo, formatDuration, formatSpend } from "./format";

test.each([
  [null, "12.5K tokens, cost unknown"],
  [0, "12.5K tokens, $0.00"],
  [0.001, "12.5K tokens, under $0.01"],
  [1.234, "12.5K tokens, $1.23"],
])("a cost of %s reads %j", (costUsd, text) => {
  expect(formatSpend({ usage: { ...NO_SPEND.usage, inputTokens: 12_000, outputTokens: 500 }, costUsd })).toBe(text);
});

test("durations use their two largest units, and are never negative", () => {
  expect([-2000, 59_600, 3_720_000].map(formatDuration)).toEqual(["0s", "1m 0s", "1h 2m"]);
});

test("a time ahead of this machine's clock is just now", () => {
  const now = Date.parse("2026-01-02T12:00:00Z");
  expect(formatAgo("2026-01-02T12:05:00Z", now)).toBe("just now");
  expect(formatAgo("2026-01-02T09:30:00Z", now)).toBe("2 hours ago");
});
