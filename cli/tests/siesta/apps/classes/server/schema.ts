// The app's tables. After a change, run `npm run migration -- NAME`.

import { integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { uploads, users } from "./kit/tables.ts";

export * from "./kit/tables.ts";

export const classes = sqliteTable("classes", {
  id: integer("id").primaryKey({ autoIncrement: true }),
  title: text("title").notNull(),
  capacity: integer("capacity").notNull(),
  photoId: text("photo_id").references(() => uploads.id, { onDelete: "set null" }),
});

export const bookings = sqliteTable(
  "bookings",
  {
    classId: integer("class_id")
      .notNull()
      .references(() => classes.id, { onDelete: "cascade" }),
    userId: text("user_id")
      .notNull()
      .references(() => users.id, { onDelete: "cascade" }),
    reminded: integer("reminded", { mode: "boolean" }).notNull().default(false),
  },
  (table) => [primaryKey({ columns: [table.classId, table.userId] })],
);
