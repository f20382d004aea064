import { expect, test } from "vitest";
import { LogWriter } from "@/testing/LogWriter";
import { NO_STALL } from "./stall";

const SILENCE = { kind: "unavailable", message: "It sent nothing.", retryAfterMs: null } as const;

test("failed calls are counted from when the first began, until one works", () => {
  const writer = new LogWriter().start("A clock").call().backdate(5);
  const began = writer.events.at(-1)?.createdAt;
  writer.result("", SILENCE).call().result("", SILENCE).call();
  expect(writer.fold().stall).toEqual({
    failingSince: began,
    failedCalls: 2,
    quietSince: writer.events.at(-1)?.createdAt,
  });
  expect(writer.result("Done.").fold().stall).toEqual(NO_STALL);
});
