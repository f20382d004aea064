import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { WithCode } from "./WithCode";

test("only a pair of backticks makes code, and all else stays text", () => {
  expect(renderToStaticMarkup(<WithCode text={"Run `<b>` or **this`\nand `that"} />)).toBe(
    "Run <code>&lt;b&gt;</code> or **this`\nand `that",
  );
});
