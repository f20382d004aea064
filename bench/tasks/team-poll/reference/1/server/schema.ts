import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";

export * from "./kit/tables.ts";

export const polls = sqliteTable("polls", {
  id: text("id").primaryKey(),
  question: text("question").notNull(),
  choices: text("choices", { mode: "json" }).$type<string[]>().notNull(),
});

export const votes = sqliteTable(
  "votes",
  {
    pollId: text("poll_id")
      .notNull()
      .references(() => polls.id),
    voter: text("voter").notNull(),
    choice: integer("choice").notNull(),
  },
  (table) => [primaryKey({ columns: [table.pollId, table.voter] })],
);
