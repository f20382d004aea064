// Answers one question about the app's data, into a file. Run as: inspect.mjs REQUEST ANSWER

import { writeFileSync } from "node:fs";
import { NotFound } from "./data-files.mjs";
import { losses, remember } from "./data-losses.mjs";
import { rowsOf, tables, writeCopy, writeCsv } from "./data-tables.mjs";

/**
 * `sandbox/port/src/data.rs` has the same.
 * @typedef {{ action: "tables" | "remember" | "losses" }
 *   | { action: "rows", database: string, table: string, offset: number }
 *   | { action: "csv", database: string, table: string }
 *   | { action: "copy", database: string }} Inspection
 */

const NOT_FOUND_EXIT_CODE = 2;

/**
 * @param {Inspection} request
 * @param {string} answer
 */
function inspect(request, answer) {
  /** @param {unknown} value */
  const writeJson = (value) => writeFileSync(answer, JSON.stringify(value ?? null));
  switch (request.action) {
    case "tables":
      return writeJson(tables());
    case "rows":
      return writeJson(rowsOf(request.database, request.table, request.offset));
    case "csv":
      return writeCsv(request.database, request.table, answer);
    case "copy":
      return writeCopy(request.database, answer);
    case "remember":
      return writeJson(remember());
    case "losses":
      return writeJson(losses());
  }
}

try {
  inspect(JSON.parse(process.argv[2]), process.argv[3]);
} catch (error) {
  console.error(error instanceof Error ? error.message : error);
  process.exitCode = error instanceof NotFound ? NOT_FOUND_EXIT_CODE : 1;
}
