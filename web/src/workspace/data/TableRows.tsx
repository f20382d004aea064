import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight, Download, RotateCw } from "lucide-react";
import { useState } from "react";
import type { DataRows } from "@/api/generated";
import { downloadUrl, type DataSource } from "@/api/routes";
import { buttonClasses, IconButton } from "@/ui/Button";
import { refreshData, rowsQuery } from "./queries";
import { Unread } from "./Unread";

interface Props {
  source: DataSource;
  database: string;
  table: string;
}

type Page = DataRows & { offset: number };

function describeRange({ offset, rows, total }: Page): string {
  if (rows.length > 0) return `Rows ${offset + 1} to ${offset + rows.length} of ${total}`;
  return total === 0 ? "No rows" : "No more rows";
}

export function TableRows({ source, database, table }: Props) {
  // Where each page after the first began, since the server chooses how long a page is.
  const [starts, setStarts] = useState<number[]>([]);
  const query = useQuery(rowsQuery(source, database, table, starts.at(-1) ?? 0));
  const page = query.error ? undefined : query.data;
  const end = page ? page.offset + page.rows.length : 0;

  function next() {
    if (!query.isPlaceholderData) setStarts([...starts, end]);
  }

  return (
    <div className="flex min-h-0 min-w-0 flex-1 flex-col">
      <div className="flex shrink-0 flex-wrap items-center gap-1 border-b p-2">
        <IconButton label="Refresh" icon={RotateCw} busy={query.isFetching} onClick={() => void refreshData(source)} />
        <a href={downloadUrl(source, database, table)} download className={buttonClasses("quiet", "small")}>
          <Download />
          <span className="sr-only">Download </span>This table (CSV)
        </a>
        <a href={downloadUrl(source, database)} download className={buttonClasses("quiet", "small")}>
          <Download />
          <span className="sr-only">Download </span>Whole database
        </a>
      </div>
      {page ? (
        <Grid key={page.offset} table={table} page={page} />
      ) : (
        <div className="min-h-0 flex-1">
          <Unread query={query} />
        </div>
      )}
      <div className="flex shrink-0 items-center gap-1 border-t py-1 pr-2 pl-3 text-xs text-muted">
        <p className="mr-auto">
          <output className="tabular-nums">{page && `${describeRange(page)}.`}</output> Long values are whole only in a
          download.
        </p>
        <IconButton
          label="Previous rows"
          icon={ChevronLeft}
          data-repeatable
          disabled={starts.length === 0}
          onClick={() => setStarts(starts.slice(0, -1))}
        />
        <IconButton
          label="Next rows"
          icon={ChevronRight}
          data-repeatable
          disabled={!page || page.rows.length === 0 || end >= page.total}
          onClick={next}
        />
      </div>
    </div>
  );
}

function Grid({ table, page: { columns, rows } }: { table: string; page: Page }) {
  return (
    <section tabIndex={0} aria-label={`Rows of ${table}`} className="min-h-0 flex-1 overflow-auto -outline-offset-2">
      <table className="min-w-full text-left text-small">
        <thead className="sticky top-0 bg-well">
          <tr>
            {columns.map((column, index) => (
              <th key={index} scope="col" className="px-3 py-2 font-semibold whitespace-nowrap">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, rowIndex) => (
            <tr key={rowIndex} className="border-b align-top">
              {row.map((value, index) => (
                <td key={index} className="px-3 py-1.5">
                  <div className="w-max max-w-xs wrap-anywhere whitespace-pre-wrap">
                    {value ?? <i className="text-muted">no value</i>}
                  </div>
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
