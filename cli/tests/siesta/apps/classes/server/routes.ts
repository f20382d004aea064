// The app's own routes, under /api. They have to be one chain, for their types to reach the pages.

import { and, eq } from "drizzle-orm";
import { Hono } from "hono";
import * as z from "zod";
import { currentUser, db, linkTo, ownUpload, refuse, role, sendMail, sendUpload, task, valid } from "./kit/index.ts";
import { bookings, classes, users } from "./schema.ts";

const newClass = z.object({
  title: z.string().trim().min(1, "Enter a title.").max(100),
  capacity: z.int("Enter a whole number.").min(1, "A class needs at least one place."),
  photoId: z.string().optional(),
});

const bookingOf = (classId: number, userId: string) => and(eq(bookings.classId, classId), eq(bookings.userId, userId));

async function classWith(id: string) {
  const found = await db
    .select()
    .from(classes)
    .where(eq(classes.id, Number(id)))
    .get();
  return found ?? refuse(404, "There is no such class.");
}

export const routes = new Hono()
  .get("/classes", async (c) => {
    const all = await db.select().from(classes);
    const taken = await db.select().from(bookings);
    const { id: userId } = currentUser(c);
    return c.json(
      all.map(({ photoId, ...each }) => {
        const own = taken.filter(({ classId }) => classId === each.id);
        const isBooked = own.some((booking) => booking.userId === userId);
        return { ...each, hasPhoto: photoId !== null, placesLeft: each.capacity - own.length, isBooked };
      }),
    );
  })
  .post("/classes", role("staff"), valid("json", newClass), async (c) => {
    const values = c.req.valid("json");
    if (values.photoId !== undefined) await ownUpload(currentUser(c), values.photoId);
    return c.json(await db.insert(classes).values(values).returning().get(), 201);
  })
  .get("/classes/:id/photo", async (c) => {
    const { photoId } = await classWith(c.req.param("id"));
    return sendUpload(c, photoId ?? refuse(404, "This class has no photo."));
  })
  .post("/classes/:id/booking", async (c) => {
    const { id: userId } = currentUser(c);
    await db.transaction(async (tx) => {
      const { id: classId, capacity } = await classWith(c.req.param("id"));
      if (await tx.$count(bookings, bookingOf(classId, userId))) refuse(409, "You have booked this class already.");
      if ((await tx.$count(bookings, eq(bookings.classId, classId))) >= capacity) refuse(409, "This class is full.");
      await tx.insert(bookings).values({ classId, userId });
    });
    return c.json({}, 201);
  })
  .delete("/classes/:id/booking", async (c) => {
    const { id } = await classWith(c.req.param("id"));
    await db.delete(bookings).where(bookingOf(id, currentUser(c).id));
    return c.json({});
  })
  .get("/classes/:id/attendees", role("staff"), async (c) => {
    const { id } = await classWith(c.req.param("id"));
    const people = db
      .select({ name: users.name, email: users.email })
      .from(bookings)
      .innerJoin(users, eq(users.id, bookings.userId));
    return c.json(await people.where(eq(bookings.classId, id)).orderBy(users.name));
  })
  .post("/tasks/reminders", task, async (c) => {
    const due = await db
      .select({ classId: classes.id, title: classes.title, userId: users.id, email: users.email })
      .from(bookings)
      .innerJoin(users, eq(users.id, bookings.userId))
      .innerJoin(classes, eq(classes.id, bookings.classId))
      .where(eq(bookings.reminded, false));
    for (const { classId, title, userId, email } of due) {
      await sendMail({
        to: email,
        subject: `Reminder: ${title}`,
        text: `You have a place in ${title}.\n\n${linkTo("/")}\n`,
      });
      await db.update(bookings).set({ reminded: true }).where(bookingOf(classId, userId));
    }
    return c.json({ sent: due.length });
  });
