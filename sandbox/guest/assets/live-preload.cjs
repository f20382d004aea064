// Loaded into every Node process of a live app.
//
// Litestream and the owner's table browser share the app's databases, and take their locks for a moment. Other drivers
// wait for a lock by default, but `node:sqlite` fails at once, so here it waits too.

const sqlite = process.getBuiltinModule("node:sqlite");
const BUSY_TIMEOUT_MS = 5000;

class DatabaseSync extends sqlite.DatabaseSync {
  /**
   * @param {import("node:fs").PathLike} path
   * @param {import("node:sqlite").DatabaseSyncOptions} [options]
   */
  constructor(path, options) {
    super(path, { timeout: BUSY_TIMEOUT_MS, ...options });
  }
}

Object.assign(sqlite, { DatabaseSync });
process.getBuiltinModule("node:module").syncBuiltinESMExports();
