import { eq } from "drizzle-orm";
import { Hono } from "hono";
import * as z from "zod";
import { STATUSES } from "../src/lib/statuses.ts";
import { anyone, db, valid } from "./kit/index.ts";
import { repairs } from "./schema.ts";

const newRepair = z.object({ item: z.string().trim().min(1, "Say what it is.") });

export const routes = new Hono()
  .get("/repairs", anyone, async (c) => c.json(await db.select().from(repairs).orderBy(repairs.id)))
  .post("/repairs", anyone, valid("json", newRepair), async (c) => {
    await db.insert(repairs).values({ ...c.req.valid("json"), status: "Waiting" });
    return c.json({});
  })
  .patch("/repairs", anyone, valid("json", z.object({ id: z.int(), status: z.enum(STATUSES) })), async (c) => {
    const { id, status } = c.req.valid("json");
    await db.update(repairs).set({ status }).where(eq(repairs.id, id));
    return c.json({});
  })
  .delete("/repairs", anyone, valid("json", z.object({ id: z.int() })), async (c) => {
    await db.delete(repairs).where(eq(repairs.id, c.req.valid("json").id));
    return c.json({});
  });
