import { integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

export * from "./kit/tables.ts";

export const repairs = sqliteTable("repairs", {
  id: integer("id").primaryKey({ autoIncrement: true }),
  item: text("item").notNull(),
  status: text("status").notNull(),
});
