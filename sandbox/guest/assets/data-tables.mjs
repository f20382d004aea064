// An app's tables, for its owner to read or take away.

import { appendFileSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { count, dataFiles, isDatabase, NotFound, openDatabase, quoted, tablesOf } from "./data-files.mjs";

/** @typedef {import("node:sqlite").SQLOutputValue} Value */

const PAGE_ROWS = 100;
const MAX_CELL_LENGTH = 500;
const MAX_DATABASES = 50;
const WRITE_AFTER_LENGTH = 1 << 20;
/** A spreadsheet takes text that begins so for a formula. */
const FORMULA_START = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/;

export function tables() {
  const databases = [];
  for (const path of dataFiles().filter(isDatabase).slice(0, MAX_DATABASES)) {
    try {
      const db = openDatabase(path);
      databases.push({ path, tables: tablesOf(db).map((name) => ({ name, rows: count(db, quoted(name)) })) });
    } catch {
      // A visitor's upload that only looks like a database must not hide the app's own.
      databases.push({ path, tables: [] });
    }
  }
  return { databases };
}

/**
 * @param {string} database
 * @param {string} table
 */
function select(database, table, rest = "") {
  const db = openDatabase(database);
  if (!tablesOf(db).includes(table)) throw new NotFound("There is no such table.");
  const query = db.prepare(`SELECT * FROM ${quoted(table)} ${rest}`);
  query.setReadBigInts(true);
  query.setReturnArrays(true);
  const rows = /** @type {Iterable<Value[]>} */ (/** @type {unknown} */ (query.iterate()));
  return { db, columns: query.columns().map(({ name }) => name), rows };
}

/**
 * @param {string} database
 * @param {string} table
 * @param {number} offset
 */
export function rowsOf(database, table, offset) {
  const { db, columns, rows } = select(database, table, `LIMIT ${PAGE_ROWS} OFFSET ${offset}`);
  return { columns, rows: Array.from(rows, (row) => row.map(shown)), total: count(db, quoted(table)) };
}

/** @param {Value} value */
function shown(value) {
  if (value === null) return null;
  if (value instanceof Uint8Array) return `(${value.length} bytes)`;
  const text = String(value);
  return text.length > MAX_CELL_LENGTH ? `${text.slice(0, MAX_CELL_LENGTH).toWellFormed()}…` : text;
}

/**
 * @param {string} database
 * @param {string} table
 * @param {string} file
 */
export function writeCsv(database, table, file) {
  const { columns, rows } = select(database, table);
  // Without the byte order mark, Excel does not read it as UTF-8.
  writeFileSync(file, `\uFEFF${csvLine(columns)}`);
  let pending = "";
  for (const row of rows) {
    pending += csvLine(row);
    if (pending.length < WRITE_AFTER_LENGTH) continue;
    appendFileSync(file, pending);
    pending = "";
  }
  appendFileSync(file, pending);
}

/** @param {Value[]} values */
function csvLine(values) {
  return `${values.map(csvField).join(",")}\r\n`;
}

/** @param {Value} value */
function csvField(value) {
  if (value === null) return "";
  if (value instanceof Uint8Array) return `0x${Buffer.from(value).toString("hex")}`;
  if (typeof value !== "string") return String(value);
  return quoted(FORMULA_START.test(value) ? `'${value}` : value);
}

/**
 * @param {string} database
 * @param {string} file
 */
export function writeCopy(database, file) {
  openDatabase(database).prepare("VACUUM INTO ?").run(file);
  const copy = new DatabaseSync(file);
  copy.exec("DROP TABLE IF EXISTS _litestream_seq; DROP TABLE IF EXISTS _litestream_lock");
  copy.close();
}
