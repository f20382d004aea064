import { loadavg } from "node:os";
import { expect, test, type Page } from "@playwright/test";
import type { LogWriter } from "@/testing/LogWriter";
import { withReplay } from "../e2e/support/ReplayServer";
import { longLog } from "./longLog";

const [SHORT, LONG] = [100, 10_000];
const OPENINGS = 9;
const SCROLLED_FRAMES = 600;
const SCROLL_PX_PER_FRAME = 50;
const STEPS = 60;
const ROUNDS = 3;

const percentile = (values: number[], share: number) =>
  values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? NaN;
const median = (values: number[]) => percentile(values, 0.5);
const ms = (value: number) => `${value.toFixed(1)} ms`;

test.afterEach(() => console.log(`load average: ${loadavg()[0]?.toFixed(1)}`));

/** From the start of navigation until the frame that shows the last reply has been drawn. */
async function timeOpening(page: Page, url: string): Promise<number> {
  await page.goto(url, { waitUntil: "commit" });
  return page.evaluate(async () => {
    const isShown = () => {
      const bottom = document.querySelector("article[aria-busy=true]")?.getBoundingClientRect().bottom;
      return bottom !== undefined && bottom < innerHeight;
    };
    while (!isShown()) await new Promise(requestAnimationFrame);
    await new Promise(requestAnimationFrame);
    return performance.now();
  });
}

/** Returns a reader of the main thread's processor time in milliseconds, which other programs disturb far less. */
async function watchProcessor(page: Page): Promise<() => Promise<number>> {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  return async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    return (metrics.find(({ name }) => name === "TaskDuration")?.value ?? NaN) * 1000;
  };
}

for (const length of [SHORT, LONG]) {
  test(`a session of ${length} events opens in under a second`, async ({ browser }) => {
    await withReplay(longLog(length), async (url) => {
      const [times, busyTimes]: [number[], number[]] = [[], []];
      for (let i = 0; i < OPENINGS; i++) {
        // A page of its own has an empty cache. The first visit keeps the start of its process out of the time.
        const page = await browser.newPage();
        await page.goto(new URL("/api/me", url).href, { waitUntil: "networkidle" });
        const busyTime = await watchProcessor(page);
        times.push(await timeOpening(page, url));
        busyTimes.push(await busyTime());
        await page.close();
      }
      const spread = `median ${ms(median(times))}, slowest ${ms(Math.max(...times))}`;
      console.log(`open ${length} events: ${spread}, main thread ${ms(median(busyTimes))}`);
      expect(median(times)).toBeLessThan(1000);
    });
  });
}

test("a long session scrolls smoothly", async ({ page }) => {
  await withReplay(longLog(LONG), async (url) => {
    await timeOpening(page, url);
    const gaps = await page.getByRole("log").evaluate(
      async (list, { frames, distance }) => {
        const times: number[] = [];
        for (let i = 0; i <= frames; i++) {
          times.push(await new Promise<number>(requestAnimationFrame));
          list.scrollTop -= distance;
        }
        return times.slice(1).map((time, i, rest) => time - (rest[i - 1] ?? times[0] ?? 0));
      },
      { frames: SCROLLED_FRAMES, distance: SCROLL_PX_PER_FRAME },
    );
    const late = gaps.filter((gap) => gap > 25).length;
    console.log(
      `scroll: frame median ${ms(median(gaps))}, p95 ${ms(percentile(gaps, 0.95))}, ${late} of ${gaps.length} late`,
    );
    expect(percentile(gaps, 0.95)).toBeLessThan(34);
  });
});

/** The main thread's processor time for each event, with every event given a frame of its own. */
async function costPerEvent(page: Page, writer: LogWriter, publish: () => void): Promise<number> {
  const busyTime = await watchProcessor(page);
  const step = [
    () => writer.result("Done."),
    () => writer.tool("run_command", { command: "npm test" }),
    () => writer.output("4 tests passed\n"),
    () => writer.toolResult("run_command", "Exit code 0"),
    () => writer.call(),
    () => writer.stream("The tests "),
    () => writer.stream("pass."),
  ];

  const before = await busyTime();
  for (const write of Array.from({ length: STEPS }, () => step).flat()) {
    write();
    publish();
    await page.evaluate(async (seq) => {
      do await new Promise(requestAnimationFrame);
      while (localStorage.getItem("siesta:seen:session") !== seq);
    }, String(writer.head));
  }
  return ((await busyTime()) - before) / (STEPS * step.length);
}

test("a new event costs about the same in a long session as in a short one", async ({ browser }) => {
  const costs = { [SHORT]: [] as number[], [LONG]: [] as number[] };
  for (const length of Array.from({ length: ROUNDS }, () => [SHORT, LONG] as const).flat()) {
    const writer = longLog(length);
    await withReplay(writer, async (url, publish) => {
      const page = await browser.newPage({ reducedMotion: "reduce" });
      await timeOpening(page, url);
      costs[length]?.push(await costPerEvent(page, writer, publish));
      await page.close();
    });
  }
  const [short, long] = [median(costs[SHORT] ?? []), median(costs[LONG] ?? [])];
  console.log(`new event: ${short.toFixed(2)} ms after ${SHORT} events, ${long.toFixed(2)} ms after ${LONG}`);
  expect(long / short).toBeLessThan(1.25);
});
