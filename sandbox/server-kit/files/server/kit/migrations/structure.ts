// Reads what a database is made of, in a form that can be compared with another's.

import type { DatabaseSync } from "node:sqlite";

export type Entry = { type: string; name: string; table: string; sql: string };
export type Column = { name: string; isRequired: boolean; fallback: string | undefined };

/** A comment, a string, a quoted name, a word, or any other character. */
const TOKEN = /--.*|\/\*[^]*?\*\/|'(?:[^']|'')*'|"(?:[^"]|"")*"|`[^`]*`|\w+|\S/g;

export const quote = (name: string) => `"${name.replaceAll('"', '""')}"`;

/** Virtual tables, which a schema cannot describe, are left out, and so are SQLite's and the migrator's own. */
export function entriesOf(sqlite: DatabaseSync, type: "table" | "index" | "view" | "trigger"): Entry[] {
  const query = `SELECT type, name, tbl_name AS "table", sql FROM sqlite_schema
    WHERE type = ? AND sql NOT NULL AND name NOT GLOB 'sqlite_*' AND name != '_migrations'
    AND name NOT IN (SELECT name FROM pragma_table_list WHERE type IN ('virtual', 'shadow'))`;
  return sqlite.prepare(query).all(type) as Entry[];
}

/** Generated columns are left out. */
export function columnsOf(sqlite: DatabaseSync, table: string): Column[] {
  const rows = sqlite.prepare("SELECT * FROM pragma_table_info(?)").all(table);
  return rows.map((row) => ({
    name: String(row.name),
    // SQLite numbers an integer key by itself.
    isRequired: row.notnull === 1 && !(row.pk === 1 && row.type === "INTEGER" && rows.every(({ pk }) => pk !== 2)),
    fallback: row.dflt_value === null ? undefined : String(row.dflt_value),
  }));
}

/** The same SQL gives the same text, however it is spaced, quoted or capitalised. */
export function normalize(sql: string): string {
  const tokens = (sql.match(TOKEN) ?? []).filter((token) => !/^(--|\/\*)/.test(token));
  return tokens
    .map((token) => (token.startsWith("'") ? token : token.replace(/^["`]|["`]$/g, "").toLowerCase()))
    .join(" ");
}

/** The columns and constraints between the brackets of a CREATE TABLE. */
export function definitionsOf(sql: string): string[] {
  const definitions = [];
  let depth = 0;
  let start = 0;
  for (const { 0: token, index } of sql.matchAll(TOKEN)) {
    if (depth === 1 && (token === "," || token === ")")) definitions.push(sql.slice(start, index).trim());
    if (token === "(") depth += 1;
    if (depth === 1 && (token === "," || token === "(")) start = index + 1;
    if (token === ")") depth -= 1;
  }
  return definitions;
}
