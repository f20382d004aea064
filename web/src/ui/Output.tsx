import stripAnsi from "strip-ansi";

/** Text from a command or a tool. With `fromEnd` it keeps its last line in view, as a terminal does. */
export function Output({ label, text, fromEnd }: { label: string; text: string; fromEnd?: boolean }) {
  return (
    <figure
      tabIndex={0}
      aria-label={label}
      className={`flex max-h-64 overflow-y-auto rounded-lg bg-well -outline-offset-2 ${fromEnd ? "flex-col-reverse" : "flex-col"}`}
    >
      <pre className="px-3 py-2 text-xs/5 wrap-anywhere whitespace-pre-wrap">{stripAnsi(text).trimEnd()}</pre>
    </figure>
  );
}
