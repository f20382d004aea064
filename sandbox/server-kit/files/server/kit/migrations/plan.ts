// Works out the SQL that turns one database's structure into another's, and keeps its rows.

import type { DatabaseSync } from "node:sqlite";
import { columnsOf, definitionsOf, type Entry, entriesOf, normalize, quote } from "./structure.ts";

/** What a schema alone cannot say. A name is `table` or `table.column`, by the table's new name. */
export type Decisions = {
  /** Each old name, and the new name of that table or column. */
  rename?: [string, string][];
  drop?: string[];
  /** Each column that becomes required, and the SQL value for rows that have none. */
  fill?: [string, string][];
};

/** SQLite cannot add these to a table that has rows. */
const NEEDS_REBUILD = /^(constraint|foreign|check)\b|\b(primary|unique|generated|references)\b|\bdefault (\(|current_)/;

/** It changes `current` as it goes, so both have to be scratch databases. */
export function plan(current: DatabaseSync, wanted: DatabaseSync, decisions: Decisions = {}): string[] {
  const statements: string[] = [];
  function run(sql: string) {
    current.exec(sql);
    statements.push(`${sql};`);
  }
  current.exec("PRAGMA foreign_keys = OFF");

  const renames = (decisions.rename ?? []).toSorted(([a], [b]) => Number(a.includes(".")) - Number(b.includes(".")));
  for (const [from, to] of renames) run(renaming(from, to));
  const missing = missingDecisions(current, wanted, decisions);
  if (missing.length > 0) throw new Error(missing.join("\n"));

  for (const type of ["view", "index"] as const) {
    for (const { name } of onlyIn(current, wanted, type)) run(`DROP ${type.toUpperCase()} ${quote(name)}`);
  }
  const tables = entriesOf(wanted, "table");
  const oldTables = entriesOf(current, "table");
  for (const { name } of oldTables) {
    if (!tables.some((table) => table.name === name)) run(`DROP TABLE ${quote(name)}`);
  }
  const fills = new Map(decisions.fill);
  for (const table of tables) {
    const old = oldTables.find(({ name }) => name === table.name);
    const steps = old ? (additions(old, table, fills) ?? rebuild(current, wanted, old, table, fills)) : [table.sql];
    for (const sql of steps) run(sql);
  }
  for (const type of ["index", "view"] as const) {
    for (const { sql } of onlyIn(wanted, current, type)) run(sql);
  }
  return statements;
}

function renaming(from: string, to: string): string {
  const [table = "", column] = from.split(".");
  const name = quote(to.split(".").at(-1) ?? "");
  return `ALTER TABLE ${quote(table)} RENAME ${column ? `COLUMN ${quote(column)} ` : ""}TO ${name}`;
}

function onlyIn(one: DatabaseSync, other: DatabaseSync, type: "index" | "view"): Entry[] {
  const others = entriesOf(other, type).map(({ sql }) => normalize(sql));
  return entriesOf(one, type).filter(({ sql }) => !others.includes(normalize(sql)));
}

function missingDecisions(current: DatabaseSync, wanted: DatabaseSync, { drop = [], fill = [] }: Decisions): string[] {
  const gone = [];
  const unfilled = [];
  for (const { name: table } of entriesOf(current, "table")) {
    const before = columnsOf(current, table);
    const after = columnsOf(wanted, table);
    if (after.length === 0) {
      gone.push(table);
      continue;
    }
    for (const { name } of before) {
      if (!after.some((column) => column.name === name)) gone.push(`${table}.${name}`);
    }
    for (const { name, isRequired, fallback } of after) {
      const wasRequired = before.some((column) => column.name === name && column.isRequired);
      if (isRequired && !wasRequired && fallback === undefined) unfilled.push(`${table}.${name}`);
    }
  }
  return [
    ...gone
      .filter((name) => !drop.includes(name))
      .map(
        (name) =>
          `${name} is not in the schema. Keep its data with --rename ${name}=NEW_NAME, or lose it with --drop ${name}`,
      ),
    ...unfilled
      .filter((name) => !fill.some(([column]) => column === name))
      .map(
        (name) =>
          `${name} is required, and old rows have no value. Give it a default, or use --fill "${name}=SQL_VALUE"`,
      ),
  ];
}

/** The columns to add, if that is all that has changed and SQLite can do it in place. */
function additions(old: Entry, table: Entry, fills: Map<string, string>): string[] | undefined {
  const before = definitionsOf(old.sql).map(normalize);
  const after = definitionsOf(table.sql);
  const added = after.filter((definition) => !before.includes(normalize(definition)));
  if (after.length - added.length !== before.length) return undefined;
  if (added.some((definition) => NEEDS_REBUILD.test(normalize(definition)))) return undefined;
  if ([...fills.keys()].some((name) => name.startsWith(`${table.name}.`))) return undefined;
  return added.map((definition) => `ALTER TABLE ${quote(table.name)} ADD ${definition}`);
}

/** The table is never renamed, so whatever refers to it stays as it is. */
function rebuild(
  current: DatabaseSync,
  wanted: DatabaseSync,
  old: Entry,
  table: Entry,
  fills: Map<string, string>,
): string[] {
  const before = columnsOf(current, table.name);
  const values = new Map<string, string>();
  for (const { name, isRequired, fallback } of columnsOf(wanted, table.name)) {
    const kept = before.find((column) => column.name === name);
    const fill = fills.get(`${table.name}.${name}`) ?? (isRequired ? fallback : undefined);
    if (kept) values.set(quote(name), fill && !kept.isRequired ? `coalesce(${quote(name)}, ${fill})` : quote(name));
    else if (fill) values.set(quote(name), fill);
  }

  const name = quote(table.name);
  const text = `'${table.name.replaceAll("'", "''")}'`;
  // Dropping a table forgets its counter, and the ids of deleted rows would be given out again.
  const hasCounter = [old, table].every(({ sql }) => /\bautoincrement\b/.test(normalize(sql)));
  const moveCounter = (from: string, to: string) =>
    hasCounter ? [`UPDATE sqlite_sequence SET name = ${to} WHERE name = ${from}`] : [];
  const triggers = entriesOf(current, "trigger").filter((trigger) => trigger.table === table.name);
  return [
    `CREATE TABLE _old AS SELECT * FROM ${name}`,
    ...moveCounter(text, "'_rebuilt'"),
    `DROP TABLE ${name}`,
    table.sql,
    ...moveCounter("'_rebuilt'", text),
    `INSERT INTO ${name} (${[...values.keys()].join(", ")})\n\tSELECT ${[...values.values()].join(", ")} FROM _old`,
    "DROP TABLE _old",
    ...triggers.map(({ sql }) => sql),
  ];
}
