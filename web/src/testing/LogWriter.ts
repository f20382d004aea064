import type {
  ChangeKind,
  CheckOutcome,
  CheckResult,
  Compaction,
  EventBody,
  Image,
  JobOutcome,
  JsonValue,
  Milestone,
  ModelResult,
  NoticeCode,
  PlanPause,
  SessionEvent,
  Tried,
} from "@/api/generated";
import { Log } from "@/log/log";

export type Payload<Type extends EventBody["type"]> = Extract<EventBody, { type: Type }>["payload"];

const USAGE = { inputTokens: 1000, outputTokens: 200, cacheReadTokens: 0, cacheWriteTokens: 0 };
const NO_TRIM = {
  previousTurnEmptied: false,
  turnsDropped: 0,
  stepsEmptied: 0,
  stepsDropped: 0,
  briefHalvings: 0,
  latestStepHalvings: 0,
};
const CHECK_NAMES = ["typecheck", "lint", "build", "test", "preview", "render"] as const;

/** As logs from before the tour have them. */
export const PASSED: CheckResult[] = CHECK_NAMES.map((name) => ({ name, outcome: "passed", output: "" }));
export const FAILED: CheckResult[] = [
  { name: "typecheck", outcome: "failed", output: "src/App.tsx(4,9): error TS2304: Cannot find name 'total'." },
];

export const MILESTONES: Milestone[] = [
  { title: "Expenses", outcome: "Add, change and delete an expense, and find it again after a reload." },
  { title: "Monthly report", outcome: "See a total for each month, with the latest month first." },
  { title: "Sharing", outcome: "Invite someone, and see who paid for what." },
];

export const picture = (name: string): Image => ({ imageId: name, name: `${name}.jpg`, mediaType: "image/jpeg" });

export const tried = (title: string, outcome: CheckOutcome = "passed"): Tried => ({
  title,
  outcome,
  picture: outcome === "absent" ? null : picture(title),
});

/** The checks of an app with no server. They pass as far as the tour, which has `tour` for its own. */
export function toured(flows: Tried[], tour: Partial<CheckResult> = {}): CheckResult[] {
  const checks: CheckResult[] = [
    { name: "install", outcome: "passed", output: "" },
    ...PASSED.slice(0, -1),
    { name: "start", outcome: "absent", output: "" },
    { name: "render", outcome: "passed", output: "", tried: [tried("/")], ...tour },
  ];
  if (tour.outcome === "failed") return checks;
  const failed = flows.find(({ outcome }) => outcome === "failed");
  if (failed) {
    const output = `${failed.title}: the total was not found.`;
    return [...checks, { name: "e2e", outcome: "failed", output, picture: failed.picture, tried: flows }];
  }
  return [...checks, { name: "e2e", outcome: flows.length > 0 ? "passed" : "absent", output: "", tried: flows }];
}

/** Writes a log in the order that the server does, for tests and the benchmark. */
export class LogWriter {
  readonly events: SessionEvent[] = [];
  jobId = "";
  planId = "";
  #turnId: string | null = null;
  #effectId = "";
  #commitSha: string | null = null;

  get head() {
    return this.events.length;
  }

  get effectId() {
    return this.#effectId;
  }

  add<Type extends EventBody["type"]>(type: Type, payload: Payload<Type>) {
    const envelope = {
      sessionId: "session",
      turnId: this.#turnId,
      seq: this.head + 1,
      createdAt: new Date().toISOString(),
    };
    this.events.push({ ...envelope, type, payload } as SessionEvent);
    return this;
  }

  message(text: string, more: Partial<Payload<"user.message">> = {}) {
    const jobId = `job-${this.head + 1}`;
    const terms = {
      model: "openai/test",
      requestKey: null,
      mode: "auto",
      payer: "operator",
      acceptedPlan: null,
    } as const;
    this.add("user.message", { text, jobId, images: [], references: [], ...terms, ...more });
    return jobId;
  }

  change(kind: ChangeKind) {
    const [jobId, objective] = [`job-${this.head + 1}`, kind === "check" ? "Check again" : kind];
    return this.add("change.requested", { jobId, kind, objective, commitSha: this.#sha() }).start(objective, jobId);
  }

  start(objective: string, jobId = this.message(objective)) {
    this.jobId = jobId;
    return this.add("job.started", { jobId, objective, maxRepairs: 3 }).turn();
  }

  turn(brief: string | null = null) {
    this.#turnId = `turn-${this.head + 1}`;
    return this.add("turn.started", { jobId: this.jobId, source: brief ? "verification" : "user", brief });
  }

  call(compaction: Compaction | null = null) {
    this.#effectId = `model-${this.head + 1}`;
    const estimates = { tokenLimit: 100_000, estimatedTokens: 900, estimatedCostUsd: 0.01 };
    const request = { model: "openai/test", requestHash: "", trim: NO_TRIM, compaction };
    return this.add("model.call", { callId: this.#effectId, payer: "operator", ...request, ...estimates });
  }

  stream(...batches: string[]) {
    for (const text of batches) this.add("agent.message", { callId: this.#effectId, text });
    return this;
  }

  result(text: string, error: ModelResult["error"] = null) {
    const spent = { usage: USAGE, costUsd: 0.02 };
    return this.add("model.result", {
      callId: this.#effectId,
      ok: !error,
      blocks: [],
      toolCalls: [],
      text,
      error,
      ...spent,
    });
  }

  reply(...batches: string[]) {
    return this.call()
      .stream(...batches)
      .result(batches.join(""));
  }

  tool(toolName: string, input: JsonValue) {
    this.#effectId = `tool-${this.head + 1}`;
    return this.add("tool.call", { toolCallId: this.#effectId, toolName, input });
  }

  output(chunk: string) {
    return this.add("command.output", { toolCallId: this.#effectId, stream: "stdout", chunk });
  }

  changed(path: string, toolCallId: string | null = this.#effectId) {
    const diff = `--- a/${path}\n+++ b/${path}\n@@ -1,2 +1,2 @@\n const items = [];\n-const total = 0;\n+const total = items.length;\n`;
    return this.add("file.changed", { path, changeType: "modified", diff, blobId: "blob", toolCallId });
  }

  toolResult(toolName: string, output: string, ok = true) {
    return this.add("tool.result", { toolCallId: this.#effectId, toolName, ok, output, sourceDigest: null });
  }

  look(path: string) {
    const result = { toolName: "read_file", ok: true, output: "", sourceDigest: null, picture: picture("seen") };
    return this.tool("read_file", { path }).add("tool.result", { toolCallId: this.#effectId, ...result });
  }

  edit(path: string) {
    return this.tool("edit_file", { path }).changed(path).toolResult("edit_file", `Edited ${path}.`);
  }

  commit() {
    this.#commitSha = this.#sha();
    return this.nameLatestCommit();
  }

  /** Ends a turn that changed no file, so that the commit before it is checked. */
  nameLatestCommit() {
    return this.add("turn.completed", { usage: USAGE, durationMs: 1000, commitSha: this.#commitSha });
  }

  changeNothing() {
    return this.add("turn.completed", { usage: USAGE, durationMs: 1000, commitSha: null });
  }

  warn(code: NoticeCode, text: string) {
    return this.add("system.notice", { level: "warning", code, text });
  }

  /** Ends the job as one whose checks could not be run. */
  failToVerify() {
    return this.add("verification.started", { jobId: this.jobId })
      .warn("checks_errored", "The checks could not be run: the browser gave no report.")
      .end("abandoned");
  }

  verify(checks: CheckResult[]) {
    return this.add("verification.started", { jobId: this.jobId }).add("verification.completed", {
      jobId: this.jobId,
      checks,
    });
  }

  checkpoint() {
    return this.add("job.checkpointed", { jobId: this.jobId, commitSha: this.#commitSha ?? this.#sha() });
  }

  end(outcome: JobOutcome, jobId = this.jobId) {
    return this.add("job.completed", { jobId, outcome });
  }

  verifiedJob(objective: string) {
    return this.start(objective)
      .reply("On it.")
      .edit("src/App.tsx")
      .commit()
      .verify(PASSED)
      .checkpoint()
      .end("verified");
  }

  /** Starts a job that is asked for with more than words. */
  ask(objective: string, more: Partial<Payload<"user.message">>) {
    return this.start(objective, this.message(objective, more));
  }

  /** Ends the job with a failed turn. */
  fail(reason: Payload<"turn.failed">["reason"] = "internal", message = "It broke.") {
    return this.add("turn.failed", { reason, message, shelfSha: this.#sha() }).end("abandoned");
  }

  refuseKey() {
    const message = "The provider did not accept the key. Check it, and that it may use this model (401): Wrong key.";
    return this.call().result("", { kind: "rejected", message, retryAfterMs: null }).fail("model_unavailable", message);
  }

  /** A whole job in Plan mode, whose plan has no milestones. */
  propose(objective: string, text: string) {
    this.ask(objective, { mode: "plan" }).reply(text).changeNothing();
    return this.add("plan.proposed", { jobId: this.jobId, text }).end("unverified");
  }

  /** Moves all that has been written into the past. */
  backdate(minutes: number) {
    for (const event of this.events)
      event.createdAt = new Date(Date.parse(event.createdAt) - minutes * 60_000).toISOString();
    return this;
  }

  /** Ends the job as one that drew up a plan, with a cap of $5. */
  plan(milestones: Milestone[]) {
    this.planId = this.jobId;
    const lines = milestones.map(({ title, outcome }, index) => `${index + 1}. ${title}: ${outcome}\n`);
    return this.reply("This takes several steps.\n\n", `<milestones>\n${lines.join("")}</milestones>`)
      .changeNothing()
      .add("plan.started", { planId: this.planId, milestones, capUsd: 5, mode: "auto" })
      .end("unverified");
  }

  milestone(milestone: number, more: Partial<Payload<"user.message">> = {}) {
    const part = { planId: this.planId, milestone, reviewRound: null };
    return this.ask(`Milestone ${milestone}`, { part, briefing: "For the model alone.", ...more });
  }

  /** Ends the job as verified, after one model call. */
  build() {
    return this.reply("It is written.").edit("src/App.tsx").commit().verify(PASSED).checkpoint().end("verified");
  }

  /** The reviewer's turn, as far as its report. It is the plan's if it has a round. */
  review(reviewRound: number | null, report: string, failedFlows: string[] = []) {
    const part = reviewRound === null ? null : { planId: this.planId, milestone: null, reviewRound };
    this.ask("Take a second look", { isReview: true, part }).reply(report);
    return this.add("review.completed", { jobId: this.jobId, report, failedFlows });
  }

  pause(reason: PlanPause, text: string) {
    return this.add("plan.paused", { planId: this.planId, reason, text });
  }

  /** Brings `log` up to date with what has been written. */
  fold(log = new Log()) {
    for (const event of this.events.slice(log.head)) log.append(event);
    return log;
  }

  #sha() {
    return (this.head * 2_654_435_761).toString(16).padEnd(40, "0");
  }
}
