// Compares a Drizzle schema with the database that the migrations really make.
// Drizzle Kit only writes the schema as SQL. Its own comparison needs a terminal, and cannot see a migration's SQL.

import { DatabaseSync } from "node:sqlite";
import { generateSQLiteDrizzleJson, generateSQLiteMigration } from "drizzle-kit/api";
import { type Migration, migrate } from "./apply.ts";
import { type Decisions, plan } from "./plan.ts";

export async function planFor(
  schema: Record<string, unknown>,
  migrations: Migration[],
  decisions?: Decisions,
): Promise<string[]> {
  const wanted = new DatabaseSync(":memory:");
  const statements = await generateSQLiteMigration(
    await generateSQLiteDrizzleJson({}),
    await generateSQLiteDrizzleJson(schema),
  );
  for (const sql of statements) wanted.exec(sql);

  const current = new DatabaseSync(":memory:");
  migrate(current, migrations);
  return plan(current, wanted, decisions);
}
