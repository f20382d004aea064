import { v4 as uuid } from "uuid";
import type { NewTurn } from "@/api/generated";

/** A message keeps its idempotency key until it is accepted, so that sending it again cannot double it. */
export class RequestKeys {
  readonly #unconfirmed = new Map<string, string>();

  keyFor(turn: NewTurn): string {
    const key = this.#unconfirmed.get(JSON.stringify(turn)) ?? uuid();
    this.#unconfirmed.set(JSON.stringify(turn), key);
    return key;
  }

  confirm(turn: NewTurn) {
    this.#unconfirmed.delete(JSON.stringify(turn));
  }
}
