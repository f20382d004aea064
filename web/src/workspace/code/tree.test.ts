import { expect, test } from "vitest";
import { buildTree } from "./tree";

test("paths nest, with folders before files", () => {
  expect(buildTree(["README.md", "src/App.tsx", "src/ui/Card.tsx", "src.txt"])).toMatchObject([
    { name: "src", children: [{ name: "ui", children: [{ path: "src/ui/Card.tsx" }] }, { path: "src/App.tsx" }] },
    { path: "README.md", children: [] },
    { path: "src.txt", children: [] },
  ]);
});
