import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import FileDiffView from "./FileDiffView";
import { countLines } from "./patch";

const html = (path: string, diff: string) =>
  renderToStaticMarkup(<FileDiffView file={{ path, changeType: "modified", diff }} />);

test("a diff's header is not counted, but lines that look like one are", () => {
  expect(countLines("--- a/x\n+++ b/x\n@@ -1 +1,2 @@\n--- old\n+++ new\n+more\n")).toEqual({ added: 2, removed: 1 });
});

test("code is highlighted and stays text, whatever its path", () => {
  const shown = html('my "odd" file.ts', '@@ -0,0 +1 @@\n+const tag = "<b>";\n\\ No newline at end of file\n');
  expect(shown).toContain('<span class="tok-keyword">const</span>');
  expect(shown).toContain("&lt;b&gt;");
});

test("what changed within a line is marked, unless the hunk is a long rewrite", () => {
  const marked = (rest: string) =>
    [...html("notes.txt", `@@ -1 +1 @@\n-pay 10 ${rest}\n+pay 25 ${rest}\n`).matchAll(/diff-code-edit">(.*?)</g)].map(
      (match) => match[1],
    );
  expect(marked("euros")).toEqual(["10", "25"]);
  expect(marked("euros ".repeat(400))).toEqual([]);
});

test("a summary with no hunks is shown as it is", () => {
  expect(html("logo.png", "Binary file, 2 kB")).toContain("Binary file, 2 kB");
});

test("a very long diff waits to be asked for", () => {
  expect(html("data.txt", `@@ -0,0 +1,900 @@\n${"+line\n".repeat(900)}`)).toContain("Show 900 lines");
});
