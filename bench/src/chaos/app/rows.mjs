// The app's data. Names are not unique in the table, so that a write which is repeated shows as two rows.

import { mkdirSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";

let open;

// The connection stays open, as most apps' do, so recent rows are in the write-ahead log alone.
function withDatabase(work) {
  try {
    if (!open) {
      mkdirSync("data", { recursive: true });
      open = new DatabaseSync("data/app.db", { timeout: 5000 });
      open.exec("PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS rows (name TEXT, padding BLOB)");
    }
    return work(open);
  } catch (error) {
    open?.close();
    open = undefined;
    throw error;
  }
}

export function store(name) {
  withDatabase((database) => database.prepare("INSERT INTO rows VALUES (?, randomblob(1000))").run(name));
  return `stored ${name}`;
}

export function readAll() {
  return withDatabase((database) => ({
    integrity: database.prepare("PRAGMA integrity_check").get().integrity_check,
    rows: database.prepare("SELECT name FROM rows").all().map((row) => row.name),
  }));
}

if (import.meta.main) console.log(store(process.argv[2]));
