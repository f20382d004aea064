// `npm run migration`: writes the migration that brings the database up to server/schema.ts.

import { globSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import { runnerImport } from "vite";
import { planFor } from "./drizzle.ts";

const FOLDER = "server/migrations";
const USAGE = `Usage: npm run migration -- NAME [--rename OLD=NEW] [--drop OLD] [--fill "TABLE.COLUMN=SQL_VALUE"] [--sql "STATEMENT"]
OLD is TABLE or TABLE.COLUMN, as SQL names it. --sql runs after the rest, to change rows. Each flag can be repeated.`;

function toPair(text: string): [string, string] {
  const [name, value] = text.split(/=(.*)/s);
  if (!name || !value) throw new Error(USAGE);
  return [name, value];
}

async function main(): Promise<string> {
  const list = { type: "string", multiple: true } as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { rename: list, drop: list, fill: list, sql: list },
  });
  const title = positionals.join("_").replace(/\W+/g, "_");
  if (!title) throw new Error(USAGE);

  const migrations = globSync(`${FOLDER}/*.sql`).map((file) => ({
    name: path.basename(file),
    sql: readFileSync(file, "utf8"),
  }));
  // Vite resolves the schema's imports as it does for the server.
  const { module: schema } = await runnerImport<Record<string, unknown>>("./server/schema.ts", {
    resolve: { tsconfigPaths: true },
  });
  const decisions = { rename: values.rename?.map(toPair), drop: values.drop, fill: values.fill?.map(toPair) };
  const statements = await planFor(schema, migrations, decisions);
  for (const statement of values.sql ?? []) statements.push(statement.replace(/;?\s*$/, ";"));
  if (statements.length === 0) return "The migrations already make this schema.";

  const last = Math.max(0, ...migrations.map(({ name }) => parseInt(name, 10) || 0));
  const name = `${String(last + 1).padStart(4, "0")}_${title}.sql`;
  const sql = `${statements.join("\n")}\n`;
  // A running dev server applies the file at once, so it is tried before it is written.
  const remaining = await planFor(schema, [...migrations, { name, sql }]);
  if (remaining.length > 0)
    throw new Error(`This migration would still leave the schema needing:\n${remaining.join("\n")}`);
  writeFileSync(path.join(FOLDER, name), sql);
  return `Wrote ${FOLDER}/${name}:\n${sql}`;
}

try {
  console.log(await main());
} catch (error) {
  console.error(`No migration was written.\n${error instanceof Error ? error.message : String(error)}`);
  process.exitCode = 1;
}
