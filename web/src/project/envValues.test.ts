import { expect, test } from "vitest";
import { listValues } from "./envValues";

test("a value for both says when one side overrides it", () => {
  const values = listValues({ names: ["KEY", "VITE_MAP"], previewNames: ["A"], liveNames: ["KEY"], formerNames: [] });
  expect(values.map(({ label, detail }) => [label, detail])).toEqual([
    ["A for the preview", "Preview only. Value hidden."],
    ["KEY", "Set for both, but the live app uses its own. Value hidden."],
    ["KEY for the live app", "Live only. Value hidden."],
    ["VITE_MAP", "Preview and live. Visitors can read it."],
  ]);
});
