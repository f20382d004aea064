// The one connection to SQLite, which requests share. It is apart from the schema so that the dev server keeps it open.

import { AsyncLocalStorage } from "node:async_hooks";
import { mkdirSync } from "node:fs";
import path from "node:path";
import { DatabaseSync } from "node:sqlite";
import { DATA_DIR } from "./env.ts";

/** Another process, such as a backup, may hold the lock for a moment. */
const BUSY_TIMEOUT_MS = 5_000;

mkdirSync(DATA_DIR, { recursive: true });
const sqlite = new DatabaseSync(path.join(DATA_DIR, "app.db"), { timeout: BUSY_TIMEOUT_MS });
// With FULL, a commit is on the disk before its request is answered.
sqlite.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");

/** It settles when the transaction that has the connection ends. */
let held: Promise<void> | undefined;
const holder = new AsyncLocalStorage<Promise<void>>();

export function holdsConnection(): boolean {
  return held !== undefined && holder.getStore() === held;
}

/** Waits for any other request's transaction, of which a statement would otherwise become a part. */
export async function withConnection<T>(work: (sqlite: DatabaseSync) => T): Promise<T> {
  while (held && !holdsConnection()) await held;
  return work(sqlite);
}

/** Keeps the connection for `work`, and for whatever that calls, until it ends. */
export async function holdConnection<T>(work: () => Promise<T>): Promise<T> {
  while (held) await held;
  const { promise, resolve } = Promise.withResolvers<void>();
  held = promise;
  try {
    return await holder.run(promise, work);
  } finally {
    held = undefined;
    resolve();
  }
}
