import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Markdown } from "./Markdown";

const html = (text: string) => renderToStaticMarkup(<Markdown text={text} />);

test("HTML is shown as text", () => {
  expect(html("Use <b>bold</b>")).toContain("Use &lt;b&gt;bold&lt;/b&gt;");
});

test("an image is named and not loaded", () => {
  const shown = html("![a chart](https://example.com/chart.png)");
  expect(shown).toContain("[image: a chart]");
  expect(shown).not.toContain("example.com");
});

test("only links that leave Siesta are links", () => {
  expect(html("[docs](https://example.com)")).toContain(
    '<a href="https://example.com" target="_blank" rel="noreferrer"',
  );
  expect(html("[one](javascript:void(0)) [two](/signin?token=x)")).toContain("<p>one two</p>");
});
