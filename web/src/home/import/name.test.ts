import { expect, test } from "vitest";
import { projectNameFrom } from "./name";

test("a file's name is made to fit a project", () => {
  expect(projectNameFrom("my\tshop.ZIP")).toBe("my shop");
  expect(projectNameFrom(`${"🌞".repeat(120)}.zip`)).toBe("🌞".repeat(120));
  expect(projectNameFrom(`${"🌞".repeat(200)}.zip`)).toBe(`${"🌞".repeat(119)}…`);
});
