// Drizzle over `node:sqlite`. Importing this brings the database up to date.

import type { SQLInputValue } from "node:sqlite";
import { drizzle } from "drizzle-orm/sqlite-proxy";
import * as schema from "../schema.ts";
import { holdConnection, holdsConnection, withConnection } from "./connection.ts";
import { migrate } from "./migrations/apply.ts";
import { migrations } from "./migrations/bundled.ts";

await withConnection((sqlite) => migrate(sqlite, migrations));

function execute(sql: string, parameters: SQLInputValue[], method: "run" | "all" | "values" | "get") {
  return withConnection((sqlite) => {
    const statement = sqlite.prepare(sql);
    statement.setReturnArrays(true);
    const rows: unknown[] = statement.all(...parameters);
    return { rows: method === "get" ? (rows[0] as unknown[]) : rows };
  });
}

export const db = drizzle(execute, { schema });

const begin = db.transaction.bind(db);
let current: Pick<typeof db, "transaction"> | undefined;

// Transactions run one at a time, so what one has read is still true when it writes. They may nest.
db.transaction = (work) => {
  if (holdsConnection() && current) return current.transaction(work);
  return holdConnection(() =>
    begin(
      (transaction) => {
        current = transaction;
        return work(transaction);
      },
      { behavior: "immediate" },
    ),
  );
};
