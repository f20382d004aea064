import { classHighlighter, highlightCode } from "@lezer/highlight";
import { markEdits, tokenize, type HunkData, type HunkTokens, type TokenNode } from "react-diff-view";
import { languageOf } from "../code/languages";

// Comparing takes time that grows with the square of the length, and a rewrite would be all marks anyway.
const MOST_CHARACTERS_COMPARED = 2000;

const changedCharacters = ({ changes }: HunkData) =>
  changes.reduce((sum, change) => sum + (change.type === "normal" ? 0 : change.content.length), 0);

/** The diff view expects refractor. This gives it the code view's parsers in that shape, so that both look alike. */
export function highlightHunks(hunks: HunkData[], path: string): HunkTokens {
  const enhancers = [markEdits(hunks.filter((hunk) => changedCharacters(hunk) <= MOST_CHARACTERS_COMPARED))];
  const language = languageOf(path);
  if (!language) return tokenize(hunks, { enhancers });

  function highlight(code: string) {
    const nodes: TokenNode[] = [];
    function put(value: string, className = "") {
      const text = { type: "text", value };
      nodes.push(className ? { type: "element", properties: { className }, children: [text] } : text);
    }
    if (language) highlightCode(code, language.parser.parse(code), classHighlighter, put, () => put("\n"));
    return nodes;
  }
  return tokenize(hunks, { highlight: true, language: language.name, refractor: { highlight }, enhancers });
}
