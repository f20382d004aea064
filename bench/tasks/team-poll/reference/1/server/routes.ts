import { randomUUID } from "node:crypto";
import { eq } from "drizzle-orm";
import { Hono } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import * as z from "zod";
import { anyone, db, refuse, valid } from "./kit/index.ts";
import { polls, votes } from "./schema.ts";

const YEAR_SECONDS = 365 * 24 * 60 * 60;

const newPoll = z.object({
  question: z.string().trim().min(1, "Enter a question."),
  choices: z.array(z.string()).min(2, "Give at least two choices"),
});

async function pollWith(id: string) {
  return (await db.select().from(polls).where(eq(polls.id, id)).get()) ?? refuse(404, "There is no such poll.");
}

export const routes = new Hono()
  .post("/polls", anyone, valid("json", newPoll), async (c) => {
    const id = randomUUID();
    await db.insert(polls).values({ ...c.req.valid("json"), id });
    return c.json({ id });
  })
  .get("/polls/:id", anyone, async (c) => {
    const { id, question, choices } = await pollWith(c.req.param("id"));
    const cast = await db.select().from(votes).where(eq(votes.pollId, id));
    const results = choices.map((name, index) => ({
      name,
      count: cast.filter(({ choice }) => choice === index).length,
    }));
    return c.json({ question, results });
  })
  .put("/polls/:id/vote", anyone, valid("json", z.object({ choice: z.int().min(0) })), async (c) => {
    const { id: pollId, choices } = await pollWith(c.req.param("id"));
    const { choice } = c.req.valid("json");
    if (choice >= choices.length) refuse(404, "There is no such choice.");
    const voter = getCookie(c, "voter") ?? randomUUID();
    setCookie(c, "voter", voter, { httpOnly: true, sameSite: "Lax", maxAge: YEAR_SECONDS });
    await db
      .insert(votes)
      .values({ pollId, voter, choice })
      .onConflictDoUpdate({ target: [votes.pollId, votes.voter], set: { choice } });
    return c.json({});
  });
