import { and, desc, eq } from "drizzle-orm";
import { type Context, Hono } from "hono";
import * as z from "zod";
import { currentUser, db, refuse, valid } from "./kit/index.ts";
import { entries } from "./schema.ts";

const newEntry = z.object({ title: z.string().trim().min(1, "Enter a title."), body: z.string() });

const isOwn = (c: Context) => eq(entries.userId, currentUser(c).id);
const isAskedFor = (c: Context) => and(isOwn(c), eq(entries.id, Number(c.req.param("id")) || 0));

export const routes = new Hono()
  .get("/entries", async (c) => c.json(await db.select().from(entries).where(isOwn(c)).orderBy(desc(entries.id))))
  .post("/entries", valid("json", newEntry), async (c) => {
    await db.insert(entries).values({ ...c.req.valid("json"), userId: currentUser(c).id });
    return c.json({});
  })
  .get("/entries/:id", async (c) => {
    const entry = await db.select().from(entries).where(isAskedFor(c)).get();
    return c.json(entry ?? refuse(404, "Entry not found"));
  })
  .delete("/entries/:id", async (c) => {
    await db.delete(entries).where(isAskedFor(c));
    return c.json({});
  });
