// The block with which a model proposes a plan, as agent/src/milestones.rs reads it. A person is shown a card instead.

const OPENING = "<milestones>";
// A block that is not closed yet runs to the end.
const BLOCK = /(^```\w*\s*)?^[ \t]*<milestones>[ \t\r]*$([^]*?^[ \t]*<\/milestones>(\s*^`{1,3})?|[^]*)/gm;

export const hasMilestoneBlock = (text: string) => text.search(BLOCK) >= 0;

/** While a reply streams, its last line may be the start of the opening tag. */
export function withoutMilestoneBlock(text: string, { streaming = false } = {}): string {
  const rest = text.replace(BLOCK, "");
  const lastLineAt = rest.lastIndexOf("\n") + 1;
  const isOpening = streaming && OPENING.startsWith(rest.slice(lastLineAt).trimStart());
  return (isOpening ? rest.slice(0, lastLineAt) : rest).trimEnd();
}
