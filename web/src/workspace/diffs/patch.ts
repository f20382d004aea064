/** A unified diff from its first hunk on. Empty if it has none, as when it only summarises a binary file. */
export function hunkText(diff: string): string {
  const start = diff.search(/^@@ -\d+(,\d+)? \+\d+(,\d+)? @@/m);
  return start < 0 ? "" : diff.slice(start);
}

export function countLines(diff: string) {
  const hunks = hunkText(diff);
  return { added: hunks.split("\n+").length - 1, removed: hunks.split("\n-").length - 1 };
}
