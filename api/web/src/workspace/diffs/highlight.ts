import { classHighlighter, highlightCode } from "@lezer/highlight";
import { tokenize, type HunkData, type HunkTokens, type TokenNode } from "react-diff-view";
import { languageOf } from "../code/languages";

/** The diff view expects refractor. This gives it the code view's parsers in that shape, so that both look alike. */
export function highlightHunks(hunks: HunkData[], path: string): HunkTokens | undefined {
  const language = languageOf(path);
  if (!language) return undefined;

  function highlight(code: string) {
    const nodes: TokenNode[] = [];
    function put(value: string, className = "") {
      const text = { type: "text", value };
      nodes.push(className ? { type: "element", properties: { className }, children: [text] } : text);
    }
    if (language) highlightCode(code, language.parser.parse(code), classHighlighter, put, () => put("\n"));
    return nodes;
  }
  return tokenize(hunks, { highlight: true, language: language.name, refractor: { highlight } });
}
