import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState, StateEffect } from "@codemirror/state";
import { Decoration, EditorView, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { useEffect, useEffectEvent, useRef } from "react";
import { languageOf } from "./languages";

const READING = [EditorState.readOnly.of(true), EditorView.editable.of(false)];

interface Props {
  path: string;
  label?: string;
  text: string;
  wrap?: boolean;
  /** Marked and scrolled to, counting from 1. */
  line?: number;
  /** Makes it an editor. That owns its text, and takes `text` only as where to begin. */
  editing?: { locked: boolean; onChange: (text: string) => void; onSave: () => void };
}

export function Source({ path, label = path, text, wrap = path.endsWith(".md"), line, editing }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const readOnlyText = editing ? null : text;
  const currentText = useEffectEvent(() => text);
  const isLocked = useEffectEvent(() => editing?.locked === true);
  const onChange = useEffectEvent((next: string) => editing?.onChange(next));
  const onSave = useEffectEvent(() => editing?.onSave());

  useEffect(() => {
    // Tab is left unbound, so that it still leads out of the editor.
    const writing = [
      history(),
      EditorState.changeFilter.of(() => !isLocked()),
      keymap.of([{ key: "Mod-s", run: () => (onSave(), true) }, ...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of(({ docChanged, state }) => docChanged && onChange(state.doc.toString())),
    ];
    const view = new EditorView({
      parent: parent.current ?? undefined,
      doc: readOnlyText ?? currentText(),
      extensions: [
        readOnlyText === null ? writing : READING,
        wrap ? EditorView.lineWrapping : [],
        EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
        lineNumbers(),
        // Only the visible lines are in the page, so the browser's own search would miss the rest.
        search({ top: true }),
        keymap.of(searchKeymap),
        syntaxHighlighting(classHighlighter),
        languageOf(path) ?? [],
      ],
    });
    if (readOnlyText === null) view.focus();
    else if (line) showLine(view, line);
    return () => view.destroy();
  }, [path, label, wrap, line, readOnlyText]);
  return <div ref={parent} className="source h-full" />;
}

function showLine(view: EditorView, line: number) {
  if (line < 1 || line > view.state.doc.lines) return;
  const { from } = view.state.doc.line(line);
  const mark = Decoration.line({ attributes: { "aria-current": "location" } }).range(from);
  view.dispatch({
    effects: [
      StateEffect.appendConfig.of(EditorView.decorations.of(Decoration.set(mark))),
      EditorView.scrollIntoView(from, { y: "center" }),
    ],
  });
}
