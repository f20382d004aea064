import { useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { Link } from "wouter";
import type { DataSource } from "@/api/routes";
import { count } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Placeholder } from "@/ui/Placeholder";
import { placeHref, usePlace } from "../place";
import { tablesQuery } from "./queries";
import { TableRows } from "./TableRows";
import { Unread } from "./Unread";

/** The tables of migrations and of signing in, which come after the app's own. */
const PLUMBING = /^(_|auth_)/;

export function Tables({ source }: { source: DataSource }) {
  const place = usePlace();
  const query = useQuery(tablesQuery(source));
  if (!query.data || query.error) return <Unread query={query} />;

  const { databases } = query.data;
  const all = databases
    .flatMap(({ path, tables }) => tables.map((table) => ({ ...table, database: path })))
    .toSorted((one, other) => Number(PLUMBING.test(one.name)) - Number(PLUMBING.test(other.name)));
  const shown = all.find(({ database, name }) => database === place.database && name === place.table) ?? all[0];
  if (!shown)
    return (
      <Placeholder title="No tables" text="Tables appear here once the app’s server keeps a database.">
        <Button busy={query.isFetching} onClick={() => void query.refetch()}>
          Refresh
        </Button>
      </Placeholder>
    );

  return (
    <div className="flex h-full flex-col @2xl:flex-row">
      <nav
        aria-label="Tables"
        className="flex shrink-0 gap-0.5 overflow-auto border-b p-2 @2xl:w-52 @2xl:flex-col @2xl:border-r @2xl:border-b-0"
      >
        {all.map((table) => (
          <Link
            key={JSON.stringify([table.database, table.name])}
            href={placeHref({ view: "data", side: source.side, database: table.database, table: table.name })}
            aria-current={table === shown ? "true" : undefined}
            className={clsx(
              "max-w-52 shrink-0 rounded-lg px-2.5 py-1 -outline-offset-2",
              table === shown ? "bg-shade-wash" : "hover:bg-hover",
            )}
          >
            <span className="block truncate text-small font-medium">{table.name}</span>
            <span className="block truncate text-xs text-muted">
              {count(table.rows, "row")}
              {databases.length > 1 && `, in ${table.database}`}
            </span>
          </Link>
        ))}
      </nav>
      <TableRows
        key={JSON.stringify([shown.database, shown.name])}
        source={source}
        database={shown.database}
        table={shown.name}
      />
    </div>
  );
}
