// A retry with the same Idempotency-Key gets the first reply again, even an error or a sandbox that has since died.

import type { IncomingMessage } from "node:http";
import { isDeepStrictEqual } from "node:util";
import { Refusal, type Reply, replyTo } from "./http.ts";
import { matching } from "./schema.ts";

export class Idempotency {
  readonly #seen = new Map<string, { body: unknown; reply: Reply }>();

  once(request: IncomingMessage, body: unknown, act: () => Reply): Reply {
    const header = request.headers["idempotency-key"];
    if (header === undefined) return act();
    const key = matching(/^[a-z0-9-]{1,255}$/)(header, "Idempotency-Key");
    const first = this.#seen.get(key) ?? { body, reply: outcome(act) };
    this.#seen.set(key, first);
    if (isDeepStrictEqual(first.body, body)) return first.reply;
    throw new Refusal(409, "The key was used for a different request", { error_code: "idempotency_request_mismatch" });
  }
}

function outcome(act: () => Reply): Reply {
  try {
    return act();
  } catch (error) {
    return replyTo(error);
  }
}
