// What has to stay true of any app that is built on the kit.

import { readFileSync } from "node:fs";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import { eq } from "drizzle-orm";
import { Hono } from "hono";
import { expect, test } from "vitest";
import * as schema from "../schema.ts";
import { anyone, privateByDefault, task } from "./access.ts";
import { app } from "./app.ts";
import { db } from "./database.ts";
import { DATA_DIR } from "./env.ts";
import { migrations } from "./migrations/bundled.ts";
import { planFor } from "./migrations/drizzle.ts";
import { users } from "./tables.ts";
import { testApi, testUser } from "./testing.ts";

const [ann, bob] = await Promise.all([testUser(), testUser()]);

test("the migrations make the schema", async () => {
  expect(await planFor(schema, migrations), "Run `npm run migration -- NAME`").toEqual([]);
});

test("each task in package.json has a route that begins with `task`", () => {
  const { siesta } = JSON.parse(readFileSync("package.json", "utf8")) as { siesta?: { tasks?: { path: string }[] } };
  const paths = app.routes
    .filter(({ method, handler }) => method === "POST" && handler === task)
    .map((route) => route.path);
  for (const declared of siesta?.tasks ?? []) expect(paths).toContain(declared.path);
});

test("a route is private unless it says otherwise", async () => {
  const sample = new Hono()
    .use(privateByDefault)
    .get("/notes/mine", (c) => c.text("private"))
    .get("/notes/:id", anyone, (c) => c.text("open"))
    .get("/task", task, (c) => c.text("ran"));
  const statusOf = async (route: string, headers = {}) => (await sample.request(route, { headers })).status;

  expect(await statusOf("/notes/1")).toBe(200);
  expect(await statusOf("/notes/mine")).toBe(401);
  expect(await statusOf("/notes/mine", { cookie: ann.cookie })).toBe(200);
  expect(await statusOf("/task", { cookie: ann.cookie })).toBe(401);
  expect(await statusOf("/task", { authorization: "Bearer test" })).toBe(200);
  expect(
    (await testApi({ cookie: ann.cookie, origin: "http://other.localhost" }).account["sign-out"].$post()).status,
  ).toBe(403);
});

test("transactions take turns, and one that fails undoes only its own writes", async () => {
  const nameOf = async (id: string) => (await db.select().from(users).where(eq(users.id, id)).get())?.name;
  const rename = (id: string, name: string) => db.update(users).set({ name }).where(eq(users.id, id));
  const append = (letter: string) =>
    db.transaction(async () => {
      const name = await nameOf(ann.id);
      await setImmediate();
      await db.transaction(async () => rename(ann.id, name + letter));
      if (letter === "b") throw new Error("Undo this one.");
    });

  await Promise.allSettled([append("a"), append("b"), rename(bob.id, "Bob"), append("c")]);
  expect([await nameOf(ann.id), await nameOf(bob.id)]).toEqual(["Testac", "Bob"]);
});

test("an upload is its owner's, and is never a page", async () => {
  const file = new File(["<h1>Hello</h1>"], "page.html", { type: "text/html" });
  const param = await (await ann.api.uploads.$post({ form: { file } })).json();
  const response = await ann.api.uploads[":id"].$get({ param });

  expect(await response.text()).toBe("<h1>Hello</h1>");
  expect(response.headers.get("content-type")).toBe("application/octet-stream");
  expect((await bob.api.uploads[":id"].$get({ param })).status).toBe(404);
  expect((await bob.api.uploads[":id"].$delete({ param })).status).toBe(404);
});

test("a stranger cannot send a large body", async () => {
  const body = new FormData();
  body.set("file", new File([new Uint8Array(2 << 20)], "large"));
  expect((await app.request("/api/account/sign-in", { method: "POST", body })).status).toBe(413);
});

test("the admin link makes one admin", async () => {
  const code = readFileSync(path.join(DATA_DIR, "admin-link"), "utf8").split("#")[1] ?? "";
  const statusesOf = async (requests: Promise<{ status: number }>[]) =>
    (await Promise.all(requests)).map(({ status }) => status).toSorted();
  const listPeople = () => statusesOf([ann, bob].map(({ api }) => api.admin.people.$get()));

  expect(await listPeople()).toEqual([403, 403]);
  expect(await statusesOf([ann, bob].map(({ api }) => api.account["become-admin"].$post({ json: { code } })))).toEqual([
    200, 403,
  ]);
  expect(await listPeople()).toEqual([200, 403]);
});
