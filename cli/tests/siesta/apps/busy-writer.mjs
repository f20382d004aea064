// An app that writes to SQLite without pause, from `/start?MODE` on. MODE is a journal mode, and names the database.
// It writes nothing until it is asked to, so a new process leaves the database as it was saved.

import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { DatabaseSync } from "node:sqlite";

const ROWS_IN_A_BATCH = 40;
/** Older ones are deleted, so the file stays small and its pages keep being rewritten. */
const BATCHES_KEPT = 100;

let committed = 0;

function open(mode) {
  mkdirSync("data", { recursive: true });
  return new DatabaseSync(`data/${mode}.db`);
}

function start(mode) {
  const database = open(mode);
  // With so small a cache, a transaction's pages reach the file before it commits.
  database.exec(`PRAGMA journal_mode = ${mode}; PRAGMA cache_size = 5; PRAGMA busy_timeout = 60000;
    CREATE TABLE items (batch, filler); CREATE INDEX by_batch ON items (batch)`);
  const insert = database.prepare("INSERT INTO items VALUES (?, randomblob(1500))");
  const forget = database.prepare("DELETE FROM items WHERE batch <= ?");
  function write() {
    database.exec("BEGIN IMMEDIATE");
    for (let row = 0; row < ROWS_IN_A_BATCH; row++) insert.run(committed + 1);
    forget.run(committed + 1 - BATCHES_KEPT);
    database.exec("COMMIT");
    committed++;
    setImmediate(write);
  }
  write();
}

function examine(mode) {
  const database = open(mode);
  const batches = database.prepare("SELECT batch, count(*) AS size FROM items GROUP BY batch ORDER BY batch").all();
  return {
    integrity: database.prepare("PRAGMA integrity_check").get().integrity_check,
    wholeBatches: batches.filter(({ size }) => size === ROWS_IN_A_BATCH).length,
    batches: batches.length,
    last: batches.at(-1).batch,
  };
}

const routes = { "/start": start, "/committed": () => committed, "/examine": examine };

createServer((request, response) => {
  const [path, mode] = request.url.split("?");
  try {
    response.end(JSON.stringify(routes[path]?.(mode) ?? null));
  } catch (error) {
    response.writeHead(500).end(String(error));
  }
}).listen(process.env.PORT, process.env.HOST);
