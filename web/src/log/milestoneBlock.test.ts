import { expect, test } from "vitest";
import { withoutMilestoneBlock } from "./milestoneBlock";

const BLOCK = "<milestones>\n1. Accounts: Sign in.\n2. Shop: Buy things.\n</milestones>";

test("no part of the block shows at any point of the stream", () => {
  for (let length = 0; length <= BLOCK.length; length++)
    expect(withoutMilestoneBlock(`Decided.\n\n${BLOCK.slice(0, length)}`, { streaming: true })).toBe("Decided.");
});

test("a fence goes with its block, and the words after it stay", () => {
  expect(withoutMilestoneBlock(`Decided.\n\`\`\`xml\n${BLOCK}\n\`\`\`\nShall I?`)).toBe("Decided.\n\nShall I?");
});

test.each(["I added a <milestones>\n1. A: b\n</milestones> tag.", "It ends in\n<"])("%j is left alone", (text) => {
  expect(withoutMilestoneBlock(text)).toBe(text);
});
