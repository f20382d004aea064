// The tables of accounts and uploads. Better Auth needs the first four to have these fields.

import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";
import { ROLES } from "../roles.ts";

const time = (name: string) => integer(name, { mode: "timestamp_ms" });
const timestamps = () => ({ createdAt: time("created_at").notNull(), updatedAt: time("updated_at").notNull() });
const owner = (name: string) =>
  text(name)
    .notNull()
    .references(() => users.id, { onDelete: "cascade" });

export const users = sqliteTable("users", {
  id: text("id").primaryKey(),
  name: text("name").notNull(),
  email: text("email").notNull().unique(),
  emailVerified: integer("email_verified", { mode: "boolean" }).notNull(),
  image: text("image"),
  role: text("role", { enum: ROLES }).notNull(),
  ...timestamps(),
});

export const authSessions = sqliteTable(
  "auth_sessions",
  {
    id: text("id").primaryKey(),
    userId: owner("user_id"),
    token: text("token").notNull().unique(),
    expiresAt: time("expires_at").notNull(),
    ipAddress: text("ip_address"),
    userAgent: text("user_agent"),
    ...timestamps(),
  },
  (table) => [index("auth_sessions_user").on(table.userId)],
);

export const authCredentials = sqliteTable(
  "auth_credentials",
  {
    id: text("id").primaryKey(),
    userId: owner("user_id"),
    accountId: text("account_id").notNull(),
    providerId: text("provider_id").notNull(),
    password: text("password"),
    accessToken: text("access_token"),
    refreshToken: text("refresh_token"),
    idToken: text("id_token"),
    accessTokenExpiresAt: time("access_token_expires_at"),
    refreshTokenExpiresAt: time("refresh_token_expires_at"),
    scope: text("scope"),
    ...timestamps(),
  },
  (table) => [index("auth_credentials_user").on(table.userId)],
);

export const authVerifications = sqliteTable(
  "auth_verifications",
  {
    id: text("id").primaryKey(),
    identifier: text("identifier").notNull(),
    value: text("value").notNull(),
    expiresAt: time("expires_at").notNull(),
    ...timestamps(),
  },
  (table) => [index("auth_verifications_identifier").on(table.identifier)],
);

export const uploads = sqliteTable(
  "uploads",
  {
    id: text("id").primaryKey(),
    ownerId: owner("owner_id"),
    name: text("name").notNull(),
    type: text("type").notNull(),
    size: integer("size").notNull(),
    createdAt: time("created_at").notNull(),
  },
  (table) => [index("uploads_owner").on(table.ownerId)],
);

export type User = Pick<typeof users.$inferSelect, "id" | "name" | "email" | "role">;
export type Upload = typeof uploads.$inferSelect;
