import type {
  EffectId,
  FileChanged,
  JobId,
  ModelResult,
  PlanProposed,
  ProjectPolicy,
  ReviewCompleted,
  Seq,
  SessionEvent,
  SystemNotice,
  UserSteered,
} from "@/api/generated";
import { messageKey, wasNotRun, type Item, type ItemBody, type ItemOf, type ReplyItem } from "./items";
import { isCaveat, isImport, isScripted, repairsOf, type Job } from "./job";
import { hasMilestoneBlock } from "./milestoneBlock";
import type { Plan } from "./plan";

const NO_POLICY: ProjectPolicy = { mode: "auto", jobCapUsd: null, projectCapUsd: null };

const approvalKey = (toolCallId: EffectId) => `approval:${toolCallId}`;
const planKey = (jobId: string) => `plan:${jobId}`;
const verificationKey = (job: Job) => `verification:${job.jobId}:${job.turns.length}`;

/** The fold behind the chat. Items are only appended or replaced, so an index always means the same item. */
export class Transcript {
  readonly items: Item[] = [];
  readonly #indexByKey = new Map<string, number>();
  #seq: Seq = 0;
  #pauseKey = "";
  /** Why the job is about to pause with its queue. */
  #blockedBy: SystemNotice | null = null;
  #replyKey = "";
  #planKey = "";
  #boundary: Seq | undefined;
  #policy = NO_POLICY;

  /** `job` is the event's job and `plan` the latest plan, both with the event already applied. */
  apply(event: SessionEvent, job: Job | undefined, plan: Plan | undefined) {
    this.#seq = event.seq;
    this.#applySessionEvent(event);
    if (plan) this.#applyPlanEvent(event, plan);
    if (!job) return;
    this.#applyJobEvent(event, job, plan);
    this.#applySteeringEvent(event, job);
    this.#applyEffectEvent(event, job);
  }

  #applySessionEvent({ type, payload }: SessionEvent) {
    switch (type) {
      case "system.notice":
        // The job's ending says so too.
        if (payload.code === "nothing_changed" || isCaveat(payload)) return;
        if (payload.code === "key_blocks_queue" || payload.code === "limit_blocks_queue") {
          this.#blockedBy = payload;
          return;
        }
        return this.#add({ kind: "notice", notice: payload });
      case "turn.shelved":
        return this.#add({ kind: "shelf", shelfSha: payload.shelfSha });
      case "turn.unshelved":
        if (payload.shelfShas.length > 0) this.#add({ kind: "unshelved" });
        return;
      case "memory.changed":
        return this.#add({ kind: "memory", memory: payload });
      case "project.configured":
        return this.#addPolicy(payload);
      case "session.branched":
        return this.#add({ kind: "branch", branch: payload });
      case "site.published":
        return this.#add({ kind: "published", url: payload.url, commitSha: payload.commitSha });
      case "site.unpublished":
        return this.#add({ kind: "unpublished" });
      case "env.changed":
        return this.#add({ kind: "env", names: payload.names });
      case "session.pushed":
        return this.#add({ kind: "push", push: payload });
    }
  }

  #applyPlanEvent({ type, payload }: SessionEvent, plan: Plan) {
    switch (type) {
      case "plan.started":
        this.#replacePlan(plan.planId);
        this.#change("plan", planKey(plan.planId), ({ seq }) => ({ hasMilestones: true, seq }));
        return this.#add({ kind: "milestones", planId: plan.planId });
      case "plan.steered":
        if (!this.#hasJustSteered(payload.text))
          this.#add({ kind: "user", text: payload.text, author: plan.origin.author, state: "steered" });
        return this.#change("user", this.items.at(-1)?.key ?? "", () => ({ toPlan: true }));
      case "plan.edited":
        return this.#add({ kind: "planChange", change: "edited" });
      case "plan.paused":
        if (payload.reason !== "proposed") this.#add({ kind: "planChange", change: "paused", paused: payload });
        return;
      case "plan.resumed":
        return this.#add({ kind: "planChange", change: plan.jobs.length > 0 ? "resumed" : "started" });
      case "plan.completed":
        return this.#add({ kind: "planEnding", planId: plan.planId });
    }
  }

  #applySteeringEvent({ type, payload }: SessionEvent, job: Job) {
    switch (type) {
      case "user.steered":
        return this.#addSteer(payload);
      case "approval.requested":
        return this.#add({ kind: "approval", request: payload, answer: null }, approvalKey(payload.toolCallId));
      case "approval.answered":
        return this.#change("approval", approvalKey(payload.toolCallId), () => ({ answer: payload }));
      case "plan.proposed":
        return this.#addPlan(payload, job);
      case "review.completed":
        return this.#addReview(payload);
      case "user.message":
        if (payload.acceptedPlan)
          this.#change("plan", planKey(payload.acceptedPlan), ({ seq }) => ({ state: "accepted", seq }));
        return;
    }
  }

  #applyJobEvent({ type, payload }: SessionEvent, job: Job, plan: Plan | undefined) {
    switch (type) {
      // A queued message joins the transcript when its job starts, so that it sits above its own answer.
      case "job.started":
        return this.#addRequest(job, plan, "sent");
      case "turn.started":
        if (payload.source === "verification")
          this.#add({ kind: "repair", number: repairsOf(job), maxRepairs: job.maxRepairs, brief: payload.brief });
        return;
      case "turn.completed": {
        const reused = job.turns.at(-1)?.reusesCommit === true;
        if (payload.commitSha)
          this.#add({ kind: "commit", commitSha: payload.commitSha, reused, imported: isImport(job) });
        return;
      }
      case "turn.failed":
        this.#dropRepeatedError(payload.message);
        return this.#add({ kind: "failure", failure: payload, job });
      case "verification.started":
        return this.#add({ kind: "verification", state: "running", checks: [] }, verificationKey(job));
      case "verification.completed":
        // A second look runs its flows within its turn, so their verdict may come unannounced.
        this.#add({ kind: "verification", state: "running", checks: [] }, verificationKey(job));
        return this.#change("verification", verificationKey(job), () => ({
          state: "completed",
          checks: payload.checks,
        }));
      case "job.paused":
        // An approval has an item of its own.
        if (payload.reason === "approval") return;
        this.#pauseKey = `pause:${this.#seq}`;
        return this.#add(
          { kind: "pause", settled: false, blockedBy: payload.reason === "blocked" ? this.#blockedBy : null },
          this.#pauseKey,
        );
      case "job.continued":
        return this.#settlePause();
      case "job.completed":
        return job.startedAt === null ? this.#addRequest(job, plan, "cancelled") : this.#end(job);
    }
  }

  #applyEffectEvent({ type, payload, turnId }: SessionEvent, job: Job) {
    switch (type) {
      case "agent.message":
        return this.#changeReply(payload.callId, job, (reply) => ({ text: reply.text + payload.text }));
      case "agent.thinking":
        return this.#changeReply(payload.callId, job, (reply) => ({ thinking: reply.thinking + payload.text }));
      // A summary's item takes its call's key, so that the call never becomes a reply.
      case "model.call":
        if (payload.compaction)
          this.#add(
            { kind: "compaction", state: "running", turns: payload.compaction.turns, summary: "" },
            payload.callId,
          );
        return;
      case "context.compacted":
        return this.#change("compaction", payload.callId, () => ({ state: "done", summary: payload.summary }));
      case "model.result":
        if (!payload.ok || !payload.text.trim()) this.#failCompaction(payload.callId);
        return this.#settleReply(payload, job);
      case "tool.call": {
        const { toolCallId, toolName, input } = payload;
        const nothingYet = { streamed: "", changes: [], result: null, indeterminate: false, stopped: false };
        const approval = this.#item(approvalKey(toolCallId));
        const declined = approval?.kind === "approval" && approval.answer?.decision !== "approved";
        return this.#add({ kind: "tool", toolName, input, declined, ...nothingYet }, toolCallId);
      }
      case "command.output":
        return this.#change("tool", payload.toolCallId, (tool) => ({ streamed: tool.streamed + payload.chunk }));
      case "file.changed":
        return this.#addChange(payload, `changes:${turnId}`, job);
      case "tool.result":
        return this.#change("tool", payload.toolCallId, ({ declined }) => ({
          result: payload,
          declined: declined || wasNotRun(payload),
          stopped: !payload.ok && job.cancelRequested,
        }));
      case "effect.indeterminate":
        this.#failCompaction(payload.effectId);
        return payload.kind === "model"
          ? this.#changeReply(payload.effectId, job, () => ({ state: "lost" }))
          : this.#change("tool", payload.effectId, () => ({ indeterminate: true }));
    }
  }

  /** Only words that a person wrote are shown as a message. */
  #addRequest(job: Job, plan: Plan | undefined, state: "sent" | "cancelled") {
    const { change, part, author } = job;
    const [cancelled, carriesOn] = [state === "cancelled", job.continues !== null];
    if (change) return this.#add({ kind: "change", change, cancelled });
    if (part) {
      const milestone = plan?.milestones[(part.milestone ?? 0) - 1] ?? null;
      return this.#add({ kind: "part", job, part, milestone });
    }
    if (carriesOn || job.isReview)
      return this.#add({ kind: "request", request: carriesOn ? "continue" : "review", author, cancelled });
    if (job.carriesOut !== null) return this.#add({ kind: "acceptance", job, cancelled });
    if (cancelled && this.#becameSteer(job)) return;
    this.#addMessage(job, state);
  }

  #addMessage(job: Job, state: "sent" | "cancelled") {
    const boundary = state === "sent" ? this.#boundary : undefined;
    const key = messageKey(job.requestKey ?? job.jobId);
    this.#add(
      {
        kind: "user",
        text: job.objective,
        attachments: job.attachments,
        state,
        mode: job.mode,
        author: job.author,
        payer: job.payer,
        boundary,
      },
      key,
    );
  }

  /** A queued message steers by being sent again and then withdrawn, and is still one message. */
  #becameSteer({ objective, askedSeq }: Job) {
    const isCopy = (item: Item) => item.kind === "user" && item.state === "steered" && item.text === objective;
    return this.items.some((item) => item.seq > askedSeq && isCopy(item));
  }

  /** In older logs a queued message was withdrawn before it steered. */
  #addSteer({ text, requestKey, author }: UserSteered) {
    const last = this.items.at(-1);
    // A steer for the plan is logged again for the turn that hears it, which may begin much later.
    const isPlans = (item: Item) => item.kind === "user" && item.toPlan && item.text === text;
    if (requestKey === null && this.items.some(isPlans)) return;
    if (last?.kind === "user" && last.state === "cancelled" && last.text === text)
      return this.#change("user", last.key, () => ({ state: "steered" }));
    this.#add({ kind: "user", text, author, state: "steered" }, messageKey(requestKey ?? String(this.#seq)));
  }

  /** One steer may be logged both for the plan and for its running turn. */
  #hasJustSteered(text: string) {
    const last = this.items.at(-1);
    return last?.kind === "user" && last.state === "steered" && last.text === text && last.seq === this.#seq - 1;
  }

  #addPlan({ jobId, text }: PlanProposed, job: Job) {
    this.#dropRepeatedReply(text);
    this.#replacePlan(jobId);
    this.#add({ kind: "plan", jobId, text, state: "open", hasMilestones: job.startedPlan }, planKey(jobId));
  }

  /** Only the latest plan can be accepted. */
  #replacePlan(latest: JobId) {
    if (this.#planKey === planKey(latest)) return;
    this.#change("plan", this.#planKey, ({ state, seq }) => ({ state: state === "open" ? "replaced" : state, seq }));
    this.#planKey = planKey(latest);
  }

  #addReview(review: ReviewCompleted) {
    this.#dropRepeatedReply(review.report);
    this.#add({ kind: "review", review });
  }

  /** A plan or a report is the last reply over again. */
  #dropRepeatedReply(text: string) {
    this.#change("reply", this.#replyKey, (reply) => ({
      text: reply.text.trim() === text.trim() ? "" : reply.text,
      seq: reply.seq,
    }));
  }

  /** A branch logs the policy again, changed or not. */
  #addPolicy(policy: ProjectPolicy) {
    const keys = ["mode", "jobCapUsd", "projectCapUsd"] as const;
    if (keys.some((key) => policy[key] !== this.#policy[key])) this.#add({ kind: "policy", policy });
    this.#policy = policy;
  }

  #failCompaction(callId: EffectId) {
    this.#change("compaction", callId, () => ({ state: "failed" }));
  }

  #changeReply(callId: EffectId, job: Job, change: (reply: ItemOf<"reply">) => Partial<ItemOf<"reply">>) {
    const scripted = isScripted(job.model);
    const blank: ReplyItem = { kind: "reply", text: "", thinking: "", scripted, state: "streaming", error: null };
    this.#replyKey = callId;
    this.#add(blank, callId);
    this.#change("reply", callId, change);
  }

  #settleReply({ callId, ok, text, error }: ModelResult, job: Job) {
    // A request whose form or pictures were refused is sent again, changed, and the job goes on.
    const isSentAgain = error?.kind === "no_vision" || error?.kind === "unsupported";
    const isNoSetback = ok || error?.kind === "cancelled" || isSentAgain;
    const hasNothingToShow = !this.#indexByKey.has(callId) && text === "" && isNoSetback;
    if (hasNothingToShow) return;
    // An hour's outage is dozens of calls that fail alike, and one row says as much.
    const last = this.items.at(-1);
    const isOutage = error?.kind === "unavailable" || error?.kind === "unreachable";
    if (isOutage && last?.kind === "reply" && last.error?.message === error.message) return;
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

  #addChange(change: FileChanged, turnKey: string, job: Job) {
    const append = (item: ItemOf<"tool" | "changes">) => ({ changes: [...item.changes, change] });
    if (change.toolCallId) return this.#change("tool", change.toolCallId, append);
    this.#add({ kind: "changes", changes: [], byOwner: job.change !== null }, turnKey);
    this.#change("changes", turnKey, append);
  }

  #settlePause() {
    this.#change("pause", this.#pauseKey, ({ seq }) => ({ settled: true, seq }));
  }

  #end(job: Job) {
    this.#boundary = this.#seq;
    this.#settlePause();
    this.#change("verification", verificationKey(job), ({ state, seq }) =>
      state === "running" ? { state: "unfinished" } : { seq },
    );
    const reply = this.#item(this.#replyKey);
    if (!job.startedPlan && reply?.kind === "reply" && reply.seq > job.askedSeq && hasMilestoneBlock(reply.text))
      this.#change("reply", reply.key, ({ seq }) => ({ showsBlock: true, seq }));
    this.#add({ kind: "ending", job });
  }

  #item(key: string): Item | undefined {
    return this.items[this.#indexByKey.get(key) ?? -1];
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
