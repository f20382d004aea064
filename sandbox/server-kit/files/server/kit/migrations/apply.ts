// Applies the migrations that a database has not had yet, all of them or none.

import { hash } from "node:crypto";
import type { DatabaseSync } from "node:sqlite";

export type Migration = { name: string; sql: string };

/** Git may change the line endings of a checkout. */
const hashOf = (sql: string) => hash("sha256", sql.replaceAll("\r\n", "\n"));

/** A migration that only the database knows of is no fault: the code may have been rolled back. */
export function migrate(sqlite: DatabaseSync, migrations: Migration[]): void {
  sqlite.exec(
    "CREATE TABLE IF NOT EXISTS _migrations (name TEXT PRIMARY KEY, hash TEXT NOT NULL, applied_at TEXT NOT NULL)",
  );
  const applied = new Map(
    sqlite
      .prepare("SELECT name, hash FROM _migrations")
      .all()
      .map((row) => [row.name, row.hash]),
  );
  const edited = migrations.find(({ name, sql }) => applied.has(name) && applied.get(name) !== hashOf(sql));
  if (edited)
    throw new Error(`The migration ${edited.name} has changed since it was applied. Put it back, and add a new one.`);

  const pending = migrations.filter(({ name }) => !applied.has(name)).toSorted((a, b) => (a.name < b.name ? -1 : 1));
  if (pending.length === 0) return;
  // Dropping a table to rebuild it would otherwise delete the rows that refer to it. A transaction ignores this pragma.
  sqlite.exec("PRAGMA foreign_keys = OFF");
  try {
    sqlite.exec("BEGIN IMMEDIATE");
    for (const migration of pending) apply(sqlite, migration);
    const broken = sqlite.prepare("PRAGMA foreign_key_check").get();
    if (broken)
      throw new Error(
        `The migrations would leave rows of ${String(broken.table)} without their row of ${String(broken.parent)}.`,
      );
    sqlite.exec("COMMIT");
  } finally {
    if (sqlite.isTransaction) sqlite.exec("ROLLBACK");
    sqlite.exec("PRAGMA foreign_keys = ON");
  }
}

function apply(sqlite: DatabaseSync, { name, sql }: Migration): void {
  try {
    sqlite.exec(sql);
  } catch (cause) {
    throw new Error(`The migration ${name} failed, so none was applied. ${String(cause)}`, { cause });
  }
  sqlite.prepare("INSERT INTO _migrations VALUES (?, ?, ?)").run(name, hashOf(sql), new Date().toISOString());
}
