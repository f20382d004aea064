// /api/admin/people: an admin lists the accounts, gives out roles, and makes reset links.

import { eq } from "drizzle-orm";
import { Hono } from "hono";
import * as z from "zod";
import { ROLES } from "../../roles.ts";
import { currentUser, role } from "../access.ts";
import { db } from "../database.ts";
import { refuse, valid } from "../errors.ts";
import { createResetLink } from "../password-reset.ts";
import { authVerifications, users } from "../tables.ts";

const RESET_LINK_HOURS = 24;

async function personWith(id: string) {
  return (await db.select().from(users).where(eq(users.id, id)).get()) ?? refuse(404, "There is no such person.");
}

export const peopleRoutes = new Hono()
  .use(role("admin"))
  .get("/", async (c) => {
    const people = await db.query.users.findMany({
      columns: { id: true, name: true, email: true, role: true },
      orderBy: users.name,
    });
    return c.json({ people, roles: ROLES });
  })
  .put("/:id/role", valid("json", z.object({ role: z.enum(ROLES) })), async (c) => {
    const person = await personWith(c.req.param("id"));
    if (person.id === currentUser(c).id) refuse(409, "Only another admin can change your role.");
    await db.transaction(async (tx) => {
      await tx.update(users).set(c.req.valid("json")).where(eq(users.id, person.id));
      // A former admin may have kept reset links to other people's accounts.
      if (person.role === "admin") await tx.delete(authVerifications);
    });
    return c.json({});
  })
  .post("/:id/reset-link", async (c) => {
    const person = await personWith(c.req.param("id"));
    return c.json({ link: await createResetLink(person.id, RESET_LINK_HOURS), hours: RESET_LINK_HOURS });
  });
