import { and, desc, eq } from "drizzle-orm";
import { Hono } from "hono";
import * as z from "zod";
import { currentUser, db, refuse, valid } from "./kit/index.ts";
import { bookings, classes, users } from "./schema.ts";

const newClass = z.object({
  title: z.string().trim().min(1, "Enter a title."),
  places: z.int("Enter a whole number.").min(1, "A class needs at least one place."),
});
const ofClass = valid("json", z.object({ classId: z.int() }));

export const routes = new Hono()
  .get("/classes", async (c) => {
    const me = currentUser(c).id;
    const all = await db.select().from(classes).orderBy(desc(classes.id));
    const taken = await db
      .select({ classId: bookings.classId, userId: users.id, name: users.name })
      .from(bookings)
      .innerJoin(users, eq(users.id, bookings.userId));
    return c.json(
      all.map(({ teacherId, ...each }) => {
        const coming = taken.filter(({ classId }) => classId === each.id);
        const names = teacherId === me ? coming.map(({ name }) => name) : [];
        return { ...each, names, booked: coming.length, hasPlace: coming.some(({ userId }) => userId === me) };
      }),
    );
  })
  .post("/classes", valid("json", newClass), async (c) => {
    await db.insert(classes).values({ ...c.req.valid("json"), teacherId: currentUser(c).id });
    return c.json({});
  })
  .post("/bookings", ofClass, async (c) => {
    const { classId } = c.req.valid("json");
    await db.transaction(async (tx) => {
      const found = await tx.select().from(classes).where(eq(classes.id, classId)).get();
      const { places } = found ?? refuse(404, "There is no such class.");
      const booked = await tx.$count(bookings, eq(bookings.classId, classId));
      if (booked >= places) refuse(409, "Sorry, no places are left");
      await tx
        .insert(bookings)
        .values({ classId, userId: currentUser(c).id })
        .onConflictDoNothing();
    });
    return c.json({});
  })
  .delete("/bookings", ofClass, async (c) => {
    const { classId } = c.req.valid("json");
    await db.delete(bookings).where(and(eq(bookings.classId, classId), eq(bookings.userId, currentUser(c).id)));
    return c.json({});
  });
