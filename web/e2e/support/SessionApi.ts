import { expect, test } from "@playwright/test";
import type { EventBody, FileList, JobOutcome, SessionEvent } from "@/api/generated";
import type { Payload } from "@/testing/LogWriter";

/** Playwright would soon ask only once a second. */
export const POLL_INTERVALS = [100, 100, 250];

interface Server {
  call: <Reply>(method: string, path: string, body?: object) => Promise<Reply>;
  text: (method: string, path: string) => Promise<string>;
}

/** What the server holds of a session, to check the page against. */
export class SessionApi {
  constructor(
    readonly server: Server,
    readonly id: string,
  ) {}

  async events() {
    return (await this.server.call<{ events: SessionEvent[] }>("GET", `/sessions/${this.id}/events`)).events;
  }

  async payloads<Type extends EventBody["type"]>(type: Type) {
    const events = await this.events();
    return events.filter((event) => event.type === type).map(({ payload }) => payload as Payload<Type>);
  }

  /** Waits until these are all the endings that there have been. */
  ended(...outcomes: JobOutcome[]) {
    const soFar = async () => (await this.payloads("job.completed")).map((job) => job.outcome);
    // It may span several verifications, so it has as long as the test does.
    return expect.poll(soFar, { timeout: test.info().timeout, intervals: POLL_INTERVALS }).toEqual(outcomes);
  }

  file(path: string) {
    return this.server.text("GET", `/sessions/${this.id}/file?path=${path}`);
  }

  async paths() {
    return (await this.server.call<FileList>("GET", `/sessions/${this.id}/files`)).files.map(({ path }) => path);
  }
}
