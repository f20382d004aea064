import { useState } from "react";
import { usePersistentState } from "@/hooks/usePersistentState";
import { cn } from "@/lib/cn";
import { COLUMNS, display, ROWS, type Sheet } from "./formula";

export default function App() {
  const [sheet, setSheet] = usePersistentState<Sheet>("sheet", {});
  const [edit, setEdit] = useState<{ address: string; text: string }>();

  function cell(column: string, row: number) {
    const address = column + row;
    const start = () => setEdit({ address, text: sheet[address] ?? "" });
    const shown = edit?.address === address ? edit.text : display(sheet, address);
    return (
      <input
        id={address}
        aria-label={address}
        autoComplete="off"
        value={shown}
        onFocus={start}
        onChange={(event) => setEdit({ address, text: event.target.value })}
        onBlur={() => {
          if (edit) setSheet({ ...sheet, [address]: edit.text });
          setEdit(undefined);
        }}
        onKeyDown={(event) => {
          if (event.key === "Escape") start();
          if (event.key !== "Enter") return;
          event.currentTarget.blur();
          document.getElementById(column + (row + 1))?.focus();
        }}
        className={cn(
          "h-11 w-full min-w-24 px-2 tabular-nums focus-visible:-outline-offset-2",
          shown.startsWith("#") && "text-destructive",
        )}
      />
    );
  }

  return (
    <main className="mx-auto max-w-4xl px-4 py-10">
      <h1 className="text-2xl font-semibold tracking-tight">Spreadsheet</h1>
      <p className="mt-1 text-muted-foreground">Type a number, some text, or a formula such as =SUM(A1:A3).</p>
      <div className="mt-6 overflow-x-auto rounded-xl border bg-card shadow-sm">
        <table className="w-full [&_th]:bg-muted [&_th]:text-sm [&_th]:font-medium">
          <thead>
            <tr>
              <td className="bg-muted" />
              {COLUMNS.map((column) => (
                <th key={column} scope="col" className="border-l py-2">
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {ROWS.map((row) => (
              <tr key={row} className="border-t">
                <th scope="row" className="px-4">
                  {row}
                </th>
                {COLUMNS.map((column) => (
                  <td key={column} className="border-l p-0">
                    {cell(column, row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </main>
  );
}
