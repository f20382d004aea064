import { expect, test } from "vitest";
import { changesOf, describeSaved, draftOf, problemWith } from "./access";

const SECRET = { access: "link", name: null, domain: null } as const;
const LOCKED = { access: "password", name: "yoga", domain: null } as const;

test("a name or a domain makes the owner choose who can open it", () => {
  expect(problemWith(SECRET, { ...draftOf(SECRET), name: "yoga" })).toContain("Choose “Anyone”");
  expect(problemWith(SECRET, { ...draftOf(SECRET), domain: "yoga.example" })).toContain("Choose “Anyone”");
  expect(problemWith(SECRET, { ...draftOf(SECRET), name: "yoga", access: "public" })).toBeNull();
});

test("going back to the secret link keeps the name", () => {
  const draft = { ...draftOf(LOCKED), access: "link", password: "typed before" } as const;
  expect(problemWith(LOCKED, draft)).toBeNull();
  expect(changesOf(LOCKED, draft)).toEqual({ access: "link" });
});

test("a password is needed only when it is first asked for", () => {
  expect(problemWith(SECRET, { ...draftOf(SECRET), access: "password" })).toContain("Choose a password");
  expect(problemWith(LOCKED, draftOf(LOCKED))).toBeNull();
  expect(changesOf(LOCKED, draftOf(LOCKED))).toEqual({});
});

test("a name is tidied, checked, or removed", () => {
  expect(changesOf(LOCKED, { ...draftOf(LOCKED), name: " Pilates " })).toEqual({ name: "pilates" });
  expect(problemWith(LOCKED, { ...draftOf(LOCKED), name: "my studio" })).toContain("3 to 40");
  expect(changesOf(LOCKED, { ...draftOf(LOCKED), name: " " })).toEqual({ name: null });
});

test("an address that works only here is not offered as one to send", () => {
  expect(describeSaved({ url: "http://yoga.localhost/", isLocal: true }, true)).not.toContain("send");
  expect(describeSaved({ url: "https://yoga.example/", isLocal: false }, true)).toContain("send");
});
