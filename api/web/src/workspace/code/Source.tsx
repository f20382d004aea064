import { syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useEffect, useRef } from "react";
import { languageOf } from "./languages";

export function Source({ path, text }: { path: string; text: string }) {
  const parent = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const view = new EditorView({
      parent: parent.current ?? undefined,
      doc: text,
      extensions: [
        EditorState.readOnly.of(true),
        EditorView.editable.of(false),
        EditorView.contentAttributes.of({ "aria-label": path, tabindex: "0" }),
        lineNumbers(),
        // Only the visible lines are in the page, so the browser's own search would miss the rest.
        search({ top: true }),
        keymap.of(searchKeymap),
        syntaxHighlighting(classHighlighter),
        languageOf(path) ?? [],
      ],
    });
    return () => view.destroy();
  }, [path, text]);
  return <div ref={parent} className="source h-full" />;
}
