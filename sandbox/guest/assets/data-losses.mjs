// What a release's start has taken out of the data: files, tables, rows and columns. A rename loses nothing.

import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { count, DATA, dataFiles, isDatabase, quoted, tablesOf } from "./data-files.mjs";

/**
 * The id says what was lost, and not how much, so that an owner's consent still holds after visitors have added rows.
 * @typedef {{ id: string, text: string }} Loss
 * @typedef {{ databases: string[], files: string[] }} Remembered
 * @typedef {{ name: string, sql: string, columns: string[], keys: string[] }} Table
 */

const BEFORE = "/tmp/.data-before";
const REMEMBERED = path.join(BEFORE, "remembered.json");
const JOURNALS = ["-wal", "-journal"];
/** These come and go by themselves. */
const PASSING_FILE = /(-wal|-shm|-journal|\.lock|\.pid|\.tmp)$/;
/** `SEED_TIME` in `sandbox/port/src/app.rs`. A file that still has it came with a release, and not from a visitor. */
const SEED_TIME_MS = 86_401_000;
const NAMED_FILES = 3;

export function remember() {
  rmSync(BEFORE, { recursive: true, force: true });
  mkdirSync(BEFORE);
  const all = dataFiles().filter((file) => !PASSING_FILE.test(file) && !isUntouchedSeed(file));
  const databases = all.filter(isDatabase);
  for (const [index, database] of databases.entries()) {
    for (const suffix of ["", ...JOURNALS]) {
      const file = path.join(DATA, database + suffix);
      if (existsSync(file)) copyFileSync(file, path.join(BEFORE, `${index}${suffix}`));
    }
  }
  const files = all.filter((file) => !databases.includes(file) && sizeOf(file) > 0);
  writeFileSync(REMEMBERED, JSON.stringify({ databases, files }));
}

/** @returns {Loss[]} */
export function losses() {
  /** @type {Remembered} */
  const { databases, files } = JSON.parse(readFileSync(REMEMBERED, "utf8"));
  const found = databases.flatMap((database, index) => lossesIn(database, path.join(BEFORE, String(index))));
  const gone = files.filter((file) => sizeOf(file) === 0);
  if (gone.length > 0) {
    const named = gone.slice(0, NAMED_FILES).join(", ") + (gone.length > NAMED_FILES ? " and more" : "");
    found.push({ id: "files", text: `${counted(gone.length, "file")} would be deleted or emptied: ${named}.` });
  }
  rmSync(BEFORE, { recursive: true });
  return found;
}

/** @param {string} file */
function isUntouchedSeed(file) {
  const hasJournal = JOURNALS.some((suffix) => existsSync(path.join(DATA, file + suffix)));
  return statSync(path.join(DATA, file)).mtimeMs === SEED_TIME_MS && !hasJournal;
}

/** @param {string} file */
function sizeOf(file) {
  return statSync(path.join(DATA, file), { throwIfNoEntry: false })?.size ?? 0;
}

/**
 * @param {string} database
 * @param {string} copy
 * @returns {Loss[]}
 */
function lossesIn(database, copy) {
  const db = new DatabaseSync(copy, { timeout: 5000 });
  if (!isReadable(db)) {
    return sizeOf(database) > 0 ? [] : [{ id: database, text: `The file ${database} would be deleted.` }];
  }
  db.prepare("ATTACH ? AS after").run(isDatabase(database) ? path.join(DATA, database) : ":memory:");
  const before = describe(db, "main");
  const after = describe(db, "after");
  const added = after.filter((table) => !before.some(({ name }) => isSameName(name, table.name)));
  return before.flatMap((old) => {
    const rows = count(db, old.sql);
    if (rows === 0) return [];
    const now = after.find(({ name }) => isSameName(name, old.name)) ?? added.find((table) => isCopyOf(db, old, table));
    const found = now
      ? lossesOfTable(db, old, now)
      : [{ id: "", text: `The table "${old.name}" would be deleted, with ${counted(rows, "row")}.` }];
    return found.map(({ id, text }) => ({ id: JSON.stringify([database, old.name, id]), text }));
  });
}

/**
 * A visitor's upload may only look like a database.
 * @param {DatabaseSync} db
 */
function isReadable(db) {
  try {
    describe(db, "main").forEach((table) => count(db, table.sql));
    return true;
  } catch {
    return false;
  }
}

/**
 * @param {DatabaseSync} db
 * @param {string} schema
 * @returns {Table[]}
 */
function describe(db, schema) {
  return tablesOf(db, schema).map((name) => {
    const columns = db.prepare("SELECT name, pk FROM pragma_table_info(?, ?)").all(name, schema);
    return {
      name,
      sql: `${schema}.${quoted(name)}`,
      columns: columns.map((column) => String(column.name)),
      keys: columns.filter((column) => column.pk).map((column) => String(column.name)),
    };
  });
}

/**
 * @param {DatabaseSync} db
 * @param {Table} old
 * @param {Table} now
 * @returns {Loss[]}
 */
function lossesOfTable(db, old, now) {
  /** @type {Loss[]} */
  const found = [];
  const rows = count(db, old.sql);
  const hasSameKeys = old.keys.length > 0 && old.keys.every((key) => has(now, key));
  const lostRows = hasSameKeys ? countMissing(db, old, old.keys, now, old.keys) : rows - count(db, now.sql);
  if (lostRows > 0) {
    found.push({ id: "rows", text: `The table "${old.name}" would lose ${lostRows} of its ${counted(rows, "row")}.` });
  }
  const added = now.columns.filter((column) => !has(old, column));
  for (const column of old.columns) {
    const values = count(db, old.sql, quoted(column));
    const what = `The column "${column}" of "${old.name}"`;
    if (has(now, column)) {
      const emptied = values - count(db, now.sql, quoted(column)) - Math.max(lostRows, 0);
      if (emptied > 0) found.push({ id: `values ${column}`, text: `${what} would lose ${counted(emptied, "value")}.` });
    } else if (values > 0) {
      const keys = hasSameKeys ? old.keys : [];
      const isRenamed = added.some((name) => countMissing(db, old, [...keys, column], now, [...keys, name]) === 0);
      const text = `${what} would be deleted, with ${counted(values, "value")}.`;
      if (!isRenamed) found.push({ id: `column ${column}`, text });
    }
  }
  return found;
}

/**
 * @param {DatabaseSync} db
 * @param {Table} old
 * @param {Table} now
 */
function isCopyOf(db, old, now) {
  const shared = old.columns.filter((column) => has(now, column));
  return shared.length * 2 > old.columns.length && countMissing(db, old, shared, now, shared) === 0;
}

/**
 * How many different values of those columns the old table has and the new one lacks. A change of type is no loss.
 * @param {DatabaseSync} db
 * @param {Table} old
 * @param {string[]} oldColumns
 * @param {Table} now
 * @param {string[]} newColumns
 */
function countMissing(db, old, oldColumns, now, newColumns) {
  return count(db, `(SELECT ${asText(oldColumns)} FROM ${old.sql} EXCEPT SELECT ${asText(newColumns)} FROM ${now.sql})`);
}

/** @param {string[]} columns */
function asText(columns) {
  return columns.map((column) => `CAST(${quoted(column)} AS TEXT)`).join(", ");
}

/**
 * @param {Table} table
 * @param {string} column
 */
function has(table, column) {
  return table.columns.some((name) => isSameName(name, column));
}

/**
 * @param {string} one
 * @param {string} other
 */
function isSameName(one, other) {
  return one.toLowerCase() === other.toLowerCase();
}

/**
 * @param {number} number
 * @param {string} noun
 */
function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
