import { expect, test } from "vitest";
import { readAppMessage } from "./appMessage";

const picked = (fields: object) =>
  readAppMessage({ siesta: "picked", text: "<h1> Hi", path: "a.tsx", line: 3, ...fields });

test.each([
  null,
  "ready",
  1,
  [],
  {},
  { siesta: "send" },
  { siesta: "route" },
  { siesta: "error", text: {} },
  { siesta: "error", text: " " },
])("%j is no message", (data) => expect(readAppMessage(data)).toBeNull());

test("only the known fields are kept", () => {
  const reference = { kind: "element", text: "<h1> Hi", path: "a.tsx", line: 3 };
  expect(picked({ kind: "error", more: 1 })).toStrictEqual({ type: "picked", reference });
});

test("text is cut to the server's limit between characters, and made fit for it", () => {
  expect(picked({ text: `a${"😀".repeat(1000)}` })).toMatchObject({ reference: { text: `a${"😀".repeat(499)}` } });
  expect(picked({ text: "a\0\ud800" })).toMatchObject({ reference: { text: "a\ufffd" } });
});

test.each(["", "/a", "../a", "a/./b", "a\nb", "é".repeat(151), 7])("%j is no path, and so has no line", (path) => {
  expect(picked({ path })).toMatchObject({ reference: { path: null, line: null } });
});

test.each([0, -1, 1.5, 1e12, NaN, "3"])("%j is no line", (line) => {
  expect(picked({ line })).toMatchObject({ reference: { path: "a.tsx", line: null } });
});
