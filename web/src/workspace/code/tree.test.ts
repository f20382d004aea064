import { expect, test } from "vitest";
import { buildTree, firstFileOf } from "./tree";

test("paths nest, with folders before files", () => {
  expect(buildTree(["README.md", "src/App.tsx", "src/ui/Card.tsx", "src.txt"])).toMatchObject([
    { name: "src", children: [{ name: "ui", children: [{ path: "src/ui/Card.tsx" }] }, { path: "src/App.tsx" }] },
    { path: "README.md", children: [] },
    { path: "src.txt", children: [] },
  ]);
});

test.each([
  [["index.html", "src/App.css", "src/App.tsx", "src/old/App.tsx"], "src/App.tsx"],
  [["README.md", "app/about/page.tsx", "app/page.tsx"], "app/page.tsx"],
  [["about.html", "index.html"], "index.html"],
  [["main.py"], "main.py"],
])("of %j, %s is opened first", (paths, first) => expect(firstFileOf(paths)).toBe(first));
