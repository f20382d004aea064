import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { users } from "./kit/tables.ts";

export * from "./kit/tables.ts";

export const entries = sqliteTable("entries", {
  id: integer("id").primaryKey({ autoIncrement: true }),
  userId: text("user_id")
    .notNull()
    .references(() => users.id),
  title: text("title").notNull(),
  body: text("body").notNull(),
});
