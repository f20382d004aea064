import type { EffectId, FileChanged, ModelResult, Seq, SessionEvent } from "@/api/generated";
import { messageKey, type Item, type ItemBody, type ItemOf, type ReplyItem } from "./items";
import { isScripted, repairsOf, type Job } from "./job";

const verificationKey = (job: Job) => `verification:${job.jobId}:${job.turns.length}`;

/** The fold behind the chat. Items are only appended or replaced, so an index always means the same item. */
export class Transcript {
  readonly items: Item[] = [];
  readonly #indexByKey = new Map<string, number>();
  #seq: Seq = 0;
  #pauseKey = "";

  /** `job` is the event's job, with the event already applied. */
  apply(event: SessionEvent, job: Job | undefined) {
    this.#seq = event.seq;
    if (event.type === "system.notice") this.#add({ kind: "notice", notice: event.payload });
    else if (job) {
      this.#applyJobEvent(event, job);
      this.#applyEffectEvent(event, job);
    }
  }

  #applyJobEvent({ type, payload }: SessionEvent, job: Job) {
    switch (type) {
      // A queued message joins the transcript when its job starts, so that it sits above its own answer.
      case "job.started":
        return this.#addMessage(job, "sent");
      case "turn.started":
        if (payload.source === "verification")
          this.#add({ kind: "repair", number: repairsOf(job), brief: payload.brief });
        return;
      case "turn.completed":
        if (payload.commitSha) this.#add({ kind: "commit", commitSha: payload.commitSha });
        return;
      case "turn.failed":
        this.#dropRepeatedError(payload.message);
        return this.#add({ kind: "failure", failure: payload, job });
      case "verification.started":
        return this.#add({ kind: "verification", state: "running", checks: [] }, verificationKey(job));
      case "verification.completed":
        return this.#change("verification", verificationKey(job), () => ({
          state: "completed",
          checks: payload.checks,
        }));
      case "job.paused":
        this.#pauseKey = `pause:${this.#seq}`;
        return this.#add({ kind: "pause", reason: payload.reason, settled: false }, this.#pauseKey);
      case "job.continued":
        return this.#settlePause();
      case "job.completed":
        return job.startedAt === null ? this.#addMessage(job, "cancelled") : this.#end(job);
    }
  }

  #applyEffectEvent({ type, payload, turnId }: SessionEvent, job: Job) {
    switch (type) {
      case "agent.message":
        return this.#changeReply(payload.callId, job, (reply) => ({ text: reply.text + payload.text }));
      case "agent.thinking":
        return this.#changeReply(payload.callId, job, (reply) => ({ thinking: reply.thinking + payload.text }));
      case "model.result":
        return this.#settleReply(payload, job);
      case "tool.call": {
        const { toolCallId, toolName, input } = payload;
        const nothingYet = { streamed: "", changes: [], result: null, indeterminate: false };
        return this.#add({ kind: "tool", toolName, input, ...nothingYet }, toolCallId);
      }
      case "command.output":
        return this.#change("tool", payload.toolCallId, (tool) => ({ streamed: tool.streamed + payload.chunk }));
      case "file.changed":
        return this.#addChange(payload, `changes:${turnId}`);
      case "tool.result":
        return this.#change("tool", payload.toolCallId, () => ({ result: payload }));
      case "effect.indeterminate":
        return payload.kind === "model"
          ? this.#changeReply(payload.effectId, job, () => ({ state: "lost" }))
          : this.#change("tool", payload.effectId, () => ({ indeterminate: true }));
    }
  }

  #addMessage(job: Job, state: "sent" | "cancelled") {
    this.#add({ kind: "user", text: job.objective, state }, messageKey(job.requestKey ?? job.jobId));
  }

  #changeReply(callId: EffectId, job: Job, change: (reply: ItemOf<"reply">) => Partial<ItemOf<"reply">>) {
    const scripted = isScripted(job.model);
    const blank: ReplyItem = { kind: "reply", text: "", thinking: "", scripted, state: "streaming", error: null };
    this.#add(blank, callId);
    this.#change("reply", callId, change);
  }

  #settleReply({ callId, ok, text, error }: ModelResult, job: Job) {
    const hasNothingToShow = !this.#indexByKey.has(callId) && text === "" && (ok || error?.kind === "cancelled");
    if (hasNothingToShow) return;
    this.#changeReply(callId, job, (reply) => {
      if (!ok) return { state: "broken", text: reply.text || text, error };
      return { state: "whole", text, seq: text === reply.text ? reply.seq : this.#seq };
    });
  }

  /** A turn that fails of a model call's error gives the same words, and once is enough. */
  #dropRepeatedError(message: string) {
    const last = this.items.at(-1);
    if (last?.kind === "reply" && last.error?.message === message && last.error.kind !== "cancelled")
      this.#change("reply", last.key, ({ seq }) => ({ error: null, seq }));
  }

  #addChange(change: FileChanged, turnKey: string) {
    const append = (item: ItemOf<"tool" | "changes">) => ({ changes: [...item.changes, change] });
    if (change.toolCallId) return this.#change("tool", change.toolCallId, append);
    this.#add({ kind: "changes", changes: [] }, turnKey);
    this.#change("changes", turnKey, append);
  }

  #settlePause() {
    this.#change("pause", this.#pauseKey, ({ seq }) => ({ settled: true, seq }));
  }

  #end(job: Job) {
    this.#settlePause();
    this.#change("verification", verificationKey(job), ({ state, seq }) =>
      state === "running" ? { state: "unfinished" } : { seq },
    );
    this.#add({ kind: "ending", job });
  }

  /** Adds nothing if the key is taken. */
  #add(body: ItemBody, key = `event:${this.#seq}`) {
    if (this.#indexByKey.has(key)) return;
    this.#indexByKey.set(key, this.items.length);
    this.items.push({ ...body, key, seq: this.#seq });
  }

  #change<Kind extends Item["kind"]>(kind: Kind, key: string, change: (item: ItemOf<Kind>) => Partial<ItemOf<Kind>>) {
    const index = this.#indexByKey.get(key) ?? -1;
    const item = this.items[index];
    if (item?.kind === kind) this.items[index] = { ...item, seq: this.#seq, ...change(item as ItemOf<Kind>) };
  }
}
