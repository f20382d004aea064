// Finds the files of the app's data folder, and the tables of its SQLite databases.

import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";

export const DATA = path.resolve("data");
const SQLITE_HEADER = "SQLite format 3\0";
/** A database is a whole number of pages, which spares most other files from being opened. */
const SMALLEST_PAGE_BYTES = 512;
const BUSY_TIMEOUT_MS = 5000;

export class NotFound extends Error {}

/** @returns {string[]} Paths relative to the data folder. */
export function dataFiles() {
  if (!existsSync(DATA)) return [];
  return readdirSync(DATA, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.relative(DATA, path.join(entry.parentPath, entry.name)))
    .toSorted();
}

/** @param {string} file */
export function isDatabase(file) {
  const size = statSync(path.join(DATA, file), { throwIfNoEntry: false })?.size;
  if (!size || size % SMALLEST_PAGE_BYTES !== 0) return false;
  const header = Buffer.alloc(SQLITE_HEADER.length);
  const descriptor = openSync(path.join(DATA, file), "r");
  readSync(descriptor, header);
  closeSync(descriptor);
  return header.toString() === SQLITE_HEADER;
}

/** @param {string} file */
export function openDatabase(file) {
  if (!dataFiles().includes(file) || !isDatabase(file)) throw new NotFound("There is no such database.");
  return new DatabaseSync(path.join(DATA, file), { readOnly: true, timeout: BUSY_TIMEOUT_MS });
}

/**
 * The app's own tables, without those that SQLite and Litestream keep.
 * @param {DatabaseSync} db
 */
export function tablesOf(db, schema = "main") {
  const listing = `SELECT name FROM pragma_table_list WHERE schema = ? AND type = 'table'
    AND name NOT GLOB 'sqlite_*' AND name NOT GLOB '_litestream_*' ORDER BY name`;
  return db
    .prepare(listing)
    .all(schema)
    .map(({ name }) => String(name));
}

/** @param {string} name */
export function quoted(name) {
  return `"${name.replaceAll('"', '""')}"`;
}

/**
 * @param {DatabaseSync} db
 * @param {string} source A table, or a query in parentheses.
 */
export function count(db, source, what = "*") {
  return Number(db.prepare(`SELECT count(${what}) AS count FROM ${source}`).get()?.count);
}
