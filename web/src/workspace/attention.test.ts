import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { readSeen } from "@/log/seen";
import { LogWriter } from "@/testing/LogWriter";
import { trackAttention } from "./attention";
import { createWorkspace } from "./store";

const stored = new Map<string, string>();
const page = () => Object.assign(new EventTarget(), { visibilityState: "visible" });

beforeEach(() => {
  stored.clear();
  vi.stubGlobal("document", page());
  vi.stubGlobal("localStorage", {
    getItem: (key: string) => stored.get(key) ?? null,
    setItem: stored.set.bind(stored),
  });
});
afterEach(() => vi.unstubAllGlobals());

function setVisibility(visibilityState: DocumentVisibilityState) {
  Object.assign(document, { visibilityState }).dispatchEvent(new Event("visibilitychange"));
}

function openWorkspace() {
  const store = createWorkspace("project", "session");
  trackAttention(store, new AbortController().signal);
  const receive = (writer: LogWriter) =>
    store.setState({ head: writer.fold(store.getState().log).head, connection: "live" });
  return { receive, seam: () => store.getState().seam };
}

test("a tab opened in the background stores nothing", () => {
  setVisibility("hidden");
  openWorkspace().receive(new LogWriter().verifiedJob("A clock"));
  expect(stored.size).toBe(0);
});

test("the seen cursor stands still while the page is hidden", () => {
  const writer = new LogWriter().start("A clock");
  const { receive, seam } = openWorkspace();
  receive(writer);
  setVisibility("hidden");
  receive(writer.reply("Done.").end("unverified"));
  expect([readSeen("session"), seam()]).toEqual([3, null]);

  setVisibility("visible");
  expect(readSeen("session")).toBe(writer.head);
  expect(seam()).toMatchObject({ seen: 3, summary: { endedJobs: [{ outcome: "unverified" }] } });
});

test("a tab that lags behind another never moves the cursor back", () => {
  stored.set("siesta:seen:session", "50");
  openWorkspace().receive(new LogWriter().start("A clock"));
  expect(readSeen("session")).toBe(50);
});

test.each(["", "NaN", "-1", "{}"])("a stored cursor of %j counts as never opened", (value) => {
  stored.set("siesta:seen:session", value);
  const { receive, seam } = openWorkspace();
  receive(new LogWriter().verifiedJob("A clock"));
  expect(seam()).toBeNull();
});
