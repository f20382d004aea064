// The server kit's migrator and planner, which need nothing but SQLite.

import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { test } from "node:test";
import { migrate } from "../../server-kit/files/server/kit/migrations/apply.ts";
import { type Decisions, plan } from "../../server-kit/files/server/kit/migrations/plan.ts";

const USERS = "CREATE TABLE users (id integer PRIMARY KEY AUTOINCREMENT NOT NULL, name text);";
const NOTES = `CREATE TABLE notes (user integer, body text DEFAULT 'a, (b', FOREIGN KEY (user) REFERENCES users(id) ON DELETE cascade);
  CREATE INDEX notes_user ON notes (user);`;
const FIRST = { name: "0001.sql", sql: USERS + NOTES };

function inUse(): DatabaseSync {
  const sqlite = new DatabaseSync(":memory:");
  migrate(sqlite, [FIRST]);
  sqlite.exec(`INSERT INTO users (name) VALUES ('Ann'), (NULL), ('Gone'); DELETE FROM users WHERE id = 3;
    INSERT INTO notes VALUES (1, 'Hello')`);
  return sqlite;
}

function rows(sqlite: DatabaseSync, query: string): string[] {
  return sqlite
    .prepare(query)
    .all()
    .map((row) => Object.values(row).join());
}

function made(sql: string): DatabaseSync {
  const sqlite = new DatabaseSync(":memory:");
  sqlite.exec(sql);
  return sqlite;
}

/** Plans the change, applies it to a database in use, and checks that nothing is then left to do. */
function changeTo(schema: string, decisions?: Decisions) {
  const sql = plan(made(FIRST.sql), made(schema), decisions).join("\n");
  const sqlite = inUse();
  migrate(sqlite, [FIRST, { name: "0002.sql", sql }]);
  assert.deepEqual(plan(made(FIRST.sql + sql), made(schema)), []);
  return { sql, sqlite };
}

void test("a migration that fails, or orphans a row, undoes those before it", () => {
  for (const sql of ["SELECT * FROM nowhere", "DELETE FROM users"]) {
    const sqlite = inUse();
    const pending = [
      { name: "0003.sql", sql },
      { name: "0002.sql", sql: "UPDATE notes SET body = ''" },
    ];
    assert.throws(() => migrate(sqlite, [FIRST, ...pending]), /0003\.sql failed|rows of notes without/);
    assert.deepEqual(rows(sqlite, "SELECT body, (SELECT count(*) FROM _migrations) FROM notes"), ["Hello,1"]);
    assert.deepEqual(rows(sqlite, "PRAGMA foreign_keys"), ["1"]);
  }
});

void test("older code starts on a newer database, but an edited migration does not", () => {
  const { sqlite } = changeTo(USERS.replace("name text", "name text, age integer DEFAULT 0 NOT NULL") + NOTES);
  migrate(sqlite, [FIRST]);
  assert.throws(() => migrate(sqlite, [{ ...FIRST, sql: USERS }]), /0001\.sql has changed/);
});

void test("a plain column is added in place", () => {
  const { sql } = changeTo(USERS + NOTES.replace("body text", "title text, body text"));
  assert.equal(sql, 'ALTER TABLE "notes" ADD title text;');
});

void test("a table that is rebuilt keeps its rows, its counter, and the rows that refer to it", () => {
  const { sqlite } = changeTo(USERS.replace("name text", "name text DEFAULT 'Nobody' NOT NULL, age integer") + NOTES);
  sqlite.exec("INSERT INTO users DEFAULT VALUES");
  assert.deepEqual(rows(sqlite, "SELECT id, name FROM users"), ["1,Ann", "2,Nobody", "4,Nobody"]);
  assert.deepEqual(rows(sqlite, "SELECT * FROM notes"), ["1,Hello"]);
});

void test("a rename keeps the data, and nothing is dropped or left empty unless that is decided", () => {
  const schema = (USERS + NOTES)
    .replaceAll("users", "people")
    .replace("body", "words")
    .replace("name text", "name text, age integer NOT NULL");
  assert.throws(() => changeTo(schema), /--rename users=NEW_NAME.*\n.*--drop notes\.body/);
  const rename: Decisions["rename"] = [
    ["notes.body", "words"],
    ["users", "people"],
  ];
  assert.throws(() => changeTo(schema, { rename }), /--fill "people\.age=/);

  const { sqlite } = changeTo(schema, { rename, fill: [["people.age", "id * 10"]] });
  assert.deepEqual(rows(sqlite, "SELECT name, age, words FROM notes JOIN people ON id = user"), ["Ann,10,Hello"]);
  const dropped = changeTo(USERS + NOTES.replace(" body text DEFAULT 'a, (b',", ""), { drop: ["notes.body"] });
  assert.deepEqual(rows(dropped.sqlite, "SELECT * FROM notes"), ["1"]);
});
