import { expect, test } from "vitest";
import { testApi, testUser } from "./kit/testing.ts";

const [staff, ...members] = await Promise.all([testUser("staff"), testUser(), testUser(), testUser()]);

test("of all who ask for the last place at once, one gets it", async () => {
  const { id } = await (await staff.api.classes.$post({ json: { title: "Yoga", capacity: 1 } })).json();
  const param = { id: String(id) };
  const answers = await Promise.all(members.map(({ api }) => api.classes[":id"].booking.$post({ param })));

  expect(answers.map(({ status }) => status).toSorted()).toEqual([201, 409, 409]);
  expect(await (await staff.api.classes[":id"].attendees.$get({ param })).json()).toHaveLength(1);
  expect((await testApi().classes.$get()).status).toBe(401);
});

test("an upload that is too large is refused", async () => {
  const file = new File([new Uint8Array(11 * 2 ** 20)], "large.png");
  expect((await staff.api.uploads.$post({ form: { file } })).status).toBe(413);
});
