// How a task's words match a page's: whatever the case and the spacing, and never as part of a longer number.

function pattern(words: string): string {
  return words
    .trim()
    .replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")
    .replace(/\s+/g, "\\s+")
    .replace(/-/g, "[-−]");
}

export function exactly(words: string): RegExp {
  return new RegExp(`^\\s*${pattern(words)}\\s*$`, "i");
}

export function holding(words: string): RegExp {
  if (!words.trim()) return exactly("");
  // A dash is a minus sign unless it joins two words or numbers.
  const before = /^\s*\d/.test(words) ? "(?<!\\d|\\d,|(?<![a-z])\\.|(?<!\\w)[-−])" : "";
  const after = /\d\s*$/.test(words) ? "(?![.,]?\\d)" : "";
  return new RegExp(before + pattern(words) + after, "i");
}
