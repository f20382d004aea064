// Generated from the Rust types by `make generate`. Do not edit.

/**
 * One batch of streamed text. The batches of a call join with nothing between them.
 */
export type AgentText = { text: string, callId: EffectId, };

export type CancelRequest = { 
/**
 * Left out, the open job is cancelled.
 */
jobId?: JobId | null, };

export type Cancelling = { 
/**
 * `null` if no job was open.
 */
jobId: JobId | null, };

export type ChangeType = "created" | "modified" | "deleted";

export type CheckName = "typecheck" | "lint" | "build" | "test" | "preview" | "render";

export type CheckOutcome = "passed" | "failed" | "absent";

export type CheckResult = { name: CheckName, outcome: CheckOutcome, output: string, };

export type CommandOutput = { toolCallId: EffectId, stream: OutputStream, chunk: string, };

export type CommitDiff = { commitSha: CommitSha, files: Array<FileDiff>, };

/**
 * A full git commit id.
 */
export type CommitSha = string;

/**
 * Holds for every later model call, until the next one of these.
 */
export type ContextConfigured = { systemPrompt: string, tools: Array<ToolSchema>, settings: ModelSettings, };

/**
 * Something that Siesta tells the model.
 */
export type ContextNote = { text: string, };

export type Demo = { model: string, 
/**
 * The only message that the scripted model answers, and only as a project's first.
 */
prompt: string, };

/**
 * Names one model call or tool call within a session. It comes from the log, never from a provider.
 */
export type EffectId = string;

export type EffectIndeterminate = { effectId: EffectId, kind: EffectKind, };

export type EffectKind = "model" | "tool";

export type Effort = "none" | "minimal" | "low" | "medium" | "high" | "xhigh" | "max";

/**
 * An event's `type` and `payload`.
 */
export type EventBody = { "type": "user.message", "payload": UserMessage } | { "type": "agent.message", "payload": AgentText } | { "type": "agent.thinking", "payload": AgentText } | { "type": "job.queued", "payload": JobRef } | { "type": "job.started", "payload": JobStarted } | { "type": "job.cancel_requested", "payload": JobRef } | { "type": "job.paused", "payload": JobPaused } | { "type": "job.continued", "payload": JobRef } | { "type": "job.checkpointed", "payload": JobCheckpointed } | { "type": "job.completed", "payload": JobCompleted } | { "type": "turn.started", "payload": TurnStarted } | { "type": "turn.completed", "payload": TurnCompleted } | { "type": "turn.failed", "payload": TurnFailed } | { "type": "context.configured", "payload": ContextConfigured } | { "type": "context.note", "payload": ContextNote } | { "type": "model.call", "payload": ModelCall } | { "type": "model.result", "payload": ModelResult } | { "type": "tool.call", "payload": ToolCall } | { "type": "tool.result", "payload": ToolResult } | { "type": "command.output", "payload": CommandOutput } | { "type": "file.changed", "payload": FileChanged } | { "type": "effect.indeterminate", "payload": EffectIndeterminate } | { "type": "verification.started", "payload": JobRef } | { "type": "verification.completed", "payload": VerificationCompleted } | { "type": "preview.ready", "payload": PreviewReady } | { "type": "preview.stopped", "payload": PreviewStopped } | { "type": "system.notice", "payload": SystemNotice };

export type FailureReason = "refusal" | "budget_exceeded" | "cancelled" | "sandbox_unavailable" | "model_unavailable" | "internal";

export type FileChanged = { path: string, changeType: ChangeType, diff: string, 
/**
 * Git's id for the new content; `null` for a deletion.
 */
blobId: string | null, 
/**
 * `null` for a change that a command made, which is found when the turn commits.
 */
toolCallId: EffectId | null, };

export type FileDiff = { path: string, changeType: ChangeType, 
/**
 * Unified. For a binary, lock or very large file, a one-line summary.
 */
diff: string, };

export type FileEntry = { path: string, size: number, };

export type FileList = { commitSha: CommitSha, files: Array<FileEntry>, };

export type JobCheckpointed = { jobId: JobId, commitSha: CommitSha, };

export type JobCompleted = { jobId: JobId, outcome: JobOutcome, };

export type JobId = string;

export type JobList = { jobs: Array<JobView>, };

export type JobOutcome = "verified" | "unverified" | "exhausted" | "abandoned";

export type JobPaused = { jobId: JobId, reason: PauseReason, };

export type JobPhase = "queued" | "working" | "verifying" | "repairing" | "paused" | "ended";

export type JobRef = { jobId: JobId, };

export type JobStarted = { jobId: JobId, objective: string, };

/**
 * What a person is shown of a job. The browser's fold makes the same from the same events.
 */
export type JobView = { jobId: JobId, objective: string, model: string, phase: JobPhase, repairs: number, cancelRequested: boolean, outcome: JobOutcome | null, failure: FailureReason | null, commits: Array<CommitSha>, checkpoint: CommitSha | null, 
/**
 * The latest verification's.
 */
checks: Array<CheckResult>, 
/**
 * The user's turn alone.
 */
spend: Spend, repairSpend: Spend, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type Me = { userId: UserId, operator: boolean, 
/**
 * For the operator: a job's workflow is at this address followed by `/job-<jobId>`.
 */
temporalWorkflowsUrl: string | null, maxMessageBytes: number, version: string, };

export type ModelCall = { callId: EffectId, model: string, 
/**
 * SHA-256 of the request's body.
 */
requestHash: string, 
/**
 * The size that the context was trimmed to fit.
 */
tokenLimit: number, trim: Trim, 
/**
 * Charged to the budgets if the call's real usage is never learned.
 */
estimatedTokens: number, estimatedCostUsd: number | null, };

export type ModelChoice = { 
/**
 * `provider/name`.
 */
model: string, 
/**
 * Whether the user saved it, and so may remove it. The others come from the server's settings.
 */
saved: boolean, 
/**
 * The end of a saved key.
 */
keyHint: string | null, };

export type ModelError = { kind: ModelErrorKind, message: string, retryAfterMs: number | null, };

export type ModelErrorKind = "transient" | "rejected" | "too_long" | "cut_off" | "empty" | "refusal" | "no_tools" | "cancelled";

export type ModelList = { 
/**
 * `null` until a model is set up.
 */
defaultModel: string | null, models: Array<ModelChoice>, providers: Array<ProviderChoice>, demo: Demo, };

export type ModelResult = { callId: EffectId, ok: boolean, usage: Usage, costUsd: number | null, 
/**
 * The provider's own content, to be sent back untouched.
 */
blocks: Array<JsonValue>, 
/**
 * The reply's prose, whole.
 */
text: string, toolCalls: Array<RequestedTool>, error: ModelError | null, };

/**
 * Everything about a model that shapes a request's body. Never its address or key.
 */
export type ModelSettings = { 
/**
 * `provider/name`.
 */
model: string, effort: Effort | null, thinking: boolean, maxOutputTokens: number, };

export type NewModel = { 
/**
 * `provider/name`.
 */
model: string, 
/**
 * Left out, the key already saved for this provider and address is used, if any.
 */
key?: string | null, 
/**
 * Only the operator may set it.
 */
url?: string | null, };

export type NewProject = { name?: string | null, };

export type NewTurn = { message: string, 
/**
 * `provider/name`. Left out, the default model is used.
 */
model?: string | null, };

/**
 * Lets a client react to a notice without reading its text.
 */
export type NoticeCode = "scripted" | "nothing_changed" | "checks_changed" | "checks_errored" | "render_absent" | "repairs_exhausted" | "fallback_model" | "unknown_price" | "sandbox_lost" | "waiting_for_sandbox" | "install_failed" | "files_left_out" | "other";

export type NoticeLevel = "info" | "warning";

export type OllamaModels = { reachable: boolean, 
/**
 * Names without the provider.
 */
models: Array<string>, };

export type OutputStream = "stdout" | "stderr";

export type PauseReason = "interrupted" | "approval";

export type PreviewReady = { url: string, port: number, };

export type PreviewStopped = Record<symbol, never>;

/**
 * An RFC 9457 problem document.
 */
export type ProblemDocument = { type: string, title: string, status: number, 
/**
 * Stable, for programs.
 */
code: string, 
/**
 * For people: the cause, and what to do.
 */
detail: string, };

export type Project = { projectId: ProjectId, 
/**
 * The project's first session.
 */
sessionId: SessionId, name: string, createdAt: string, updatedAt: string, 
/**
 * Whether it has a sandbox. If not, it is put away.
 */
running: boolean, busy: boolean, paused: boolean, lastOutcome: JobOutcome | null, screenshotUrl: string | null, unattendedRetries: boolean, };

export type ProjectChanges = { name?: string | null, 
/**
 * Whether a model call lost in a crash may be replaced while nobody watches.
 */
unattendedRetries?: boolean | null, };

export type ProjectCreated = { projectId: ProjectId, sessionId: SessionId, };

export type ProjectId = string;

export type ProjectList = { projects: Array<Project>, };

export type ProviderChoice = { provider: string, label: string, needsKey: boolean, defaultUrl: string | null, 
/**
 * Names without the provider, best first.
 */
suggestedModels: Array<string>, };

/**
 * A tool call that a model asked for. It has not run until its `tool.call` is in the log.
 */
export type RequestedTool = { toolCallId: EffectId, 
/**
 * The provider's own id for it, which that provider's blocks refer to.
 */
providerId: string | null, toolName: string, 
/**
 * A string here holds arguments that were not valid JSON.
 */
input: JsonValue, };

/**
 * An event's place in its session's log. The first is 1; 0 means "before everything".
 */
export type Seq = number;

export type Session = { sessionId: SessionId, projectId: ProjectId, head: Seq, commitSha: CommitSha, 
/**
 * `null` while the session is put away.
 */
previewUrl: string | null, };

export type SessionEvent = { sessionId: SessionId, turnId: TurnId | null, seq: Seq, createdAt: string, } & ({ "type": "user.message", "payload": UserMessage } | { "type": "agent.message", "payload": AgentText } | { "type": "agent.thinking", "payload": AgentText } | { "type": "job.queued", "payload": JobRef } | { "type": "job.started", "payload": JobStarted } | { "type": "job.cancel_requested", "payload": JobRef } | { "type": "job.paused", "payload": JobPaused } | { "type": "job.continued", "payload": JobRef } | { "type": "job.checkpointed", "payload": JobCheckpointed } | { "type": "job.completed", "payload": JobCompleted } | { "type": "turn.started", "payload": TurnStarted } | { "type": "turn.completed", "payload": TurnCompleted } | { "type": "turn.failed", "payload": TurnFailed } | { "type": "context.configured", "payload": ContextConfigured } | { "type": "context.note", "payload": ContextNote } | { "type": "model.call", "payload": ModelCall } | { "type": "model.result", "payload": ModelResult } | { "type": "tool.call", "payload": ToolCall } | { "type": "tool.result", "payload": ToolResult } | { "type": "command.output", "payload": CommandOutput } | { "type": "file.changed", "payload": FileChanged } | { "type": "effect.indeterminate", "payload": EffectIndeterminate } | { "type": "verification.started", "payload": JobRef } | { "type": "verification.completed", "payload": VerificationCompleted } | { "type": "preview.ready", "payload": PreviewReady } | { "type": "preview.stopped", "payload": PreviewStopped } | { "type": "system.notice", "payload": SystemNotice });

export type SessionId = string;

export type Spend = { usage: Usage, 
/**
 * The sum of the costs that are known; `null` if none is.
 */
costUsd: number | null, };

export type SystemNotice = { level: NoticeLevel, text: string, code: NoticeCode, };

export type TokenSignIn = { token: string, };

export type ToolCall = { toolCallId: EffectId, toolName: string, input: JsonValue, };

export type ToolResult = { toolCallId: EffectId, toolName: string, ok: boolean, output: string, };

export type ToolSchema = { name: string, description: string, inputSchema: JsonValue, };

/**
 * What was cut from a request to make it fit, in the order that cuts are made.
 */
export type Trim = { previousTurnEmptied: boolean, 
/**
 * Oldest first, as are the two below.
 */
turnsDropped: number, 
/**
 * Of the running turn. A step is one reply with its tool calls and their results.
 */
stepsEmptied: number, stepsDropped: number, 
/**
 * How often the room for the repair brief, and then for the latest step, was halved.
 */
briefHalvings: number, latestStepHalvings: number, };

export type TurnAccepted = { jobId: JobId, 
/**
 * The `user.message`'s.
 */
seq: Seq, };

export type TurnCompleted = { usage: Usage, durationMs: number, commitSha: CommitSha | null, };

export type TurnFailed = { reason: FailureReason, message: string, 
/**
 * The turn's uncommitted work, if it had any.
 */
shelfSha: CommitSha | null, };

export type TurnId = string;

export type TurnSource = "user" | "verification";

export type TurnStarted = { source: TurnSource, jobId: JobId, 
/**
 * What a repair turn is asked. A user's turn is asked the job's objective.
 */
brief: string | null, };

export type Usage = { 
/**
 * The whole prompt, cached parts included.
 */
inputTokens: number, 
/**
 * Thinking included.
 */
outputTokens: number, cacheReadTokens: number, cacheWriteTokens: number, };

export type UserId = string;

export type UserMessage = { text: string, jobId: JobId, 
/**
 * `provider/name`, fixed when the message was accepted.
 */
model: string, 
/**
 * The sender's `Idempotency-Key`, by which it knows its own message.
 */
requestKey: string | null, };

export type VerificationCompleted = { jobId: JobId, checks: Array<CheckResult>, };
