import type { Key, ReactNode } from "react";
import { cn } from "../../lib/cn";

type Column<Row> = {
  header: string;
  cell: (row: Row) => ReactNode;
  /** Numbers and buttons belong on the right. */
  align?: "left" | "right";
};

type TableProps<Row> = {
  /** Names the table for screen readers. */
  label: string;
  columns: readonly Column<NoInfer<Row>>[];
  rows: readonly Row[];
  rowKey: (row: NoInfer<Row>) => Key;
  /** Shown in place of a table that has no rows. */
  empty?: ReactNode;
  className?: string;
};

/** On a phone each row becomes a stack of labelled lines, so that nothing scrolls sideways. */
export function Table<Row>({ label, columns, rows, rowKey, empty, className }: TableProps<Row>) {
  if (rows.length === 0 && empty) return empty;

  return (
    <div className={cn("overflow-x-auto rounded-xl border bg-card shadow-sm", className)}>
      <table aria-label={label} className="w-full text-sm">
        <thead className="border-b text-muted-foreground max-sm:sr-only">
          <tr>
            {columns.map(({ header, align }, index) => (
              <th
                key={index}
                scope="col"
                className={cn("px-4 py-3 text-left font-medium", align === "right" && "text-right")}
              >
                {header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody className="divide-y">
          {rows.map((row) => (
            <tr key={rowKey(row)} className="max-sm:block max-sm:py-2">
              {columns.map(({ header, cell, align }, index) => (
                <td
                  key={index}
                  data-header={header}
                  className={cn(
                    "px-4 py-1 max-sm:flex max-sm:items-center max-sm:justify-between max-sm:gap-4 max-sm:text-right sm:py-2.5",
                    // The empty alternative text keeps a screen reader from saying the header twice.
                    "before:shrink-0 before:text-muted-foreground max-sm:before:content-[attr(data-header)_/_'']",
                    align === "right" && "text-right tabular-nums",
                  )}
                >
                  <div className="min-w-0 wrap-break-word max-sm:wrap-anywhere">{cell(row)}</div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
