// Generated from the Rust types by `make generate`. Do not edit.

export type Account = { userId: UserId, email: string | null, operator: boolean, admin: boolean, disabled: boolean, allowanceUsd: number | null, 
/**
 * If not, it follows the server's default.
 */
hasOwnAllowance: boolean, allowanceSpentUsd: number, createdAt: string, };

export type AccountChanges = { admin?: boolean | null, disabled?: boolean | null, 
/**
 * `null` means the server's default.
 */
allowanceUsd?: number | null, };

export type AccountList = { users: Array<Account>, };

export type Address = { url: string, };

/**
 * One batch of streamed text. The batches of a call join with nothing between them.
 */
export type AgentText = { text: string, callId: EffectId, };

export type ApiToken = { tokenId: TokenId, name: string, createdAt: string, };

export type ApprovalAnswer = { toolCallId: EffectId, approve: boolean, 
/**
 * For the model, with a denial.
 */
note?: string | null, };

export type ApprovalAnswered = { jobId: JobId, toolCallId: EffectId, decision: Decision, 
/**
 * The owner's reason for a denial, which the model is given.
 */
note: string | null, 
/**
 * Only the operator can open an address of the server's own network.
 */
byOperator: boolean, };

export type ApprovalRequested = { jobId: JobId, 
/**
 * Between turns it is a check that asks, for hosts. This then names only the request.
 */
toolCallId: EffectId, command: string, 
/**
 * Each `host:port` that the session may not reach yet. An approval opens them for the rest of it.
 */
hosts: Array<string>, };

export type AttachedImage = { 
/**
 * From uploading it.
 */
imageId: string, name: string, };

export type AuthOptions = { signup: Signup, 
/**
 * `null` unless there is an OpenID provider.
 */
oidcLabel: string | null, };

export type Author = { userId: UserId, 
/**
 * Their email at the time. The operator may have none.
 */
email: string | null, };

export type Branch = { sessionId: SessionId, 
/**
 * `null` for the project's first session, as is `sourceSeq`.
 */
sourceSessionId: SessionId | null, sourceSeq: Seq | null, createdAt: string, updatedAt: string, lastOutcome: JobOutcome | null, };

export type BranchList = { sessions: Array<Branch>, };

export type BranchRequest = { seq: Seq, };

export type Branched = { sessionId: SessionId, };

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

export type ChangeKind = "restore" | "edit" | "import" | "publish" | "check" | "pull" | "other";

/**
 * Asks for a job that calls no model: the files become those of `commit_sha` and are checked, or are published.
 * A `check` judges the commit that is the latest when its turn comes, and a `pull` merges `commit_sha` into that.
 */
export type ChangeRequested = { jobId: JobId, kind: ChangeKind, commitSha: CommitSha, objective: string, 
/**
 * Logs of the first release name none, and it was the owner.
 */
author?: Author | null, };

export type ChangeType = "created" | "modified" | "deleted";

export type Channel = { channelId: ChannelId, kind: ChannelKind, 
/**
 * An email, or only the host of a URL, whose path may be a secret.
 */
label: string, createdAt: string, deliveredAt: string | null, 
/**
 * Why the latest try failed, if it did.
 */
failure: string | null, };

export type ChannelCreated = { 
/**
 * The same address always gives the same channel.
 */
channelId: ChannelId, 
/**
 * What a webhook's requests are signed with.
 */
secret: string | null, };

export type ChannelId = string;

export type ChannelKind = "push" | "mail" | "webhook";

export type ChannelList = { channels: Array<Channel>, 
/**
 * The `applicationServerKey` that a browser subscribes with, in base64url.
 */
pushKey: string, 
/**
 * Whether the operator has named a mail server.
 */
sendsMail: boolean, };

/**
 * `render` is the tour, and `e2e` is the project's flows.
 */
export type CheckName = "install" | "typecheck" | "lint" | "build" | "test" | "preview" | "start" | "render" | "e2e" | "other";

export type CheckOutcome = "passed" | "failed" | "absent";

export type CheckResult = { name: CheckName, outcome: CheckOutcome, output: string, 
/**
 * The page as it was when the check failed.
 */
picture?: Image | null, 
/**
 * What is worth mending, and fails nothing.
 */
advice?: Array<string>, tried?: Array<Tried>, 
/**
 * It failed only in ways that came with the project's import, and so bars nothing.
 */
isOldFailure?: boolean, 
/**
 * A digest of each problem, where an old failure is first recorded.
 */
findings?: Array<string>, };

export type CommandOutput = { toolCallId: EffectId, stream: OutputStream, chunk: string, };

export type Commit = { commitSha: CommitSha, message: string, createdAt: string, };

export type CommitDiff = { commitSha: CommitSha, files: Array<FileDiff>, };

export type CommitList = { commits: Array<Commit>, };

/**
 * A full git commit id.
 */
export type CommitSha = string;

/**
 * What a model call that only summarizes was asked.
 */
export type Compaction = { turns: number, instructions: string, };

/**
 * From here on the model is sent `summary` in place of the session's first `turns` turns.
 */
export type ContextCompacted = { callId: EffectId, summary: string, turns: number, };

/**
 * Holds for every later model call, until the next one of these.
 */
export type ContextConfigured = { systemPrompt: string, tools: Array<ToolSchema>, settings: ModelSettings, };

/**
 * Something that Siesta tells the model.
 */
export type ContextNote = { text: string, };

/**
 * Where a cost or a price comes from.
 */
export type CostSource = "provider" | "given" | "listed" | "local" | "assumed" | "other";

/**
 * The data as it was just before a release or a restore.
 */
export type DataBackup = { at: string, isBeforeRestore: boolean, };

export type DataRestore = { at: string, };

export type DataRestored = { 
/**
 * The data is now as it was at this time, which is the latest kept one that is not after the one asked for.
 */
restoredTo: string, 
/**
 * Restore to this time to undo it.
 */
undoAt: string, };

/**
 * Up to 100 rows. A long value is cut short.
 */
export type DataRows = { columns: Array<string>, rows: Array<Array<string | null>>, total: number, };

export type DataTable = { name: string, rows: number, };

export type Database = { 
/**
 * Relative to `DATA_DIR`.
 */
path: string, tables: Array<DataTable>, };

export type Databases = { databases: Array<Database>, };

/**
 * `closed`: the turn ended before anyone answered.
 */
export type Decision = "approved" | "denied" | "closed";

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

export type EmailChange = { email: string, 
/**
 * The current one.
 */
password: string, 
/**
 * The code of an invitation that the new email may use. Only an admin needs none, unless sign-up is open.
 */
invitation?: string | null, };

/**
 * All the names that now have a value. Never the values.
 */
export type EnvChanged = { names: Array<string>, };

export type EnvChanges = { 
/**
 * `null` removes one. Those that are not named stay.
 */
values?: { [key in string]: string | null } | null, 
/**
 * Names whose former values need not be hidden any more.
 */
forget?: Array<string> | null, 
/**
 * Where `values` apply. Left out, `both`. A value for one side counts before one for both.
 */
scope?: EnvScope | null, };

export type EnvNames = { 
/**
 * Those that the preview and the live app both get.
 */
names: Array<string>, previewNames: Array<string>, liveNames: Array<string>, 
/**
 * Those with a value that was replaced or removed, and is still kept out of logs and commits.
 */
formerNames: Array<string>, };

/**
 * Where an environment value applies. The checks and the model's commands count as the preview.
 */
export type EnvScope = "both" | "preview" | "live";

/**
 * An event's `type` and `payload`.
 */
export type EventBody = { "type": "user.message", "payload": UserMessage } | { "type": "agent.message", "payload": AgentText } | { "type": "agent.thinking", "payload": AgentText } | { "type": "job.queued", "payload": JobRef } | { "type": "job.started", "payload": JobStarted } | { "type": "job.cancel_requested", "payload": JobRef } | { "type": "job.paused", "payload": JobPaused } | { "type": "job.waiting", "payload": JobWaiting } | { "type": "job.continued", "payload": JobRef } | { "type": "job.checkpointed", "payload": JobCheckpointed } | { "type": "job.completed", "payload": JobCompleted } | { "type": "turn.started", "payload": TurnStarted } | { "type": "turn.completed", "payload": TurnCompleted } | { "type": "turn.failed", "payload": TurnFailed } | { "type": "turn.shelved", "payload": TurnShelved } | { "type": "turn.unshelved", "payload": TurnUnshelved } | { "type": "context.configured", "payload": ContextConfigured } | { "type": "context.note", "payload": ContextNote } | { "type": "model.call", "payload": ModelCall } | { "type": "model.result", "payload": ModelResult } | { "type": "tool.call", "payload": ToolCall } | { "type": "tool.result", "payload": ToolResult } | { "type": "command.output", "payload": CommandOutput } | { "type": "file.changed", "payload": FileChanged } | { "type": "effect.indeterminate", "payload": EffectIndeterminate } | { "type": "verification.started", "payload": JobRef } | { "type": "verification.completed", "payload": VerificationCompleted } | { "type": "preview.ready", "payload": PreviewReady } | { "type": "preview.stopped", "payload": PreviewStopped } | { "type": "system.notice", "payload": SystemNotice } | { "type": "message.edited", "payload": MessageEdited } | { "type": "user.steered", "payload": UserSteered } | { "type": "change.requested", "payload": ChangeRequested } | { "type": "approval.requested", "payload": ApprovalRequested } | { "type": "approval.answered", "payload": ApprovalAnswered } | { "type": "plan.proposed", "payload": PlanProposed } | { "type": "plan.started", "payload": PlanStarted } | { "type": "plan.edited", "payload": PlanEdited } | { "type": "plan.steered", "payload": PlanSteered } | { "type": "plan.paused", "payload": PlanPaused } | { "type": "plan.resumed", "payload": PlanResumed } | { "type": "plan.completed", "payload": PlanCompleted } | { "type": "review.completed", "payload": ReviewCompleted } | { "type": "context.compacted", "payload": ContextCompacted } | { "type": "memory.changed", "payload": MemoryChanged } | { "type": "project.configured", "payload": ProjectPolicy } | { "type": "session.branched", "payload": SessionBranched } | { "type": "merge.tried", "payload": MergeTried } | { "type": "session.pushed", "payload": SessionPushed } | { "type": "site.published", "payload": SitePublished } | { "type": "site.unpublished", "payload": SiteUnpublished } | { "type": "env.changed", "payload": EnvChanged };

export type FailureReason = "refusal" | "budget_exceeded" | "cancelled" | "sandbox_unavailable" | "model_unavailable" | "internal" | "merge_refused" | "plan_cap_reached" | "access_ended" | "other";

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

export type FileEdit = { path: string, content: string, 
/**
 * The commit that was read. If the session has moved on from it, the edit is refused.
 */
baseCommit?: CommitSha | null, };

export type FileEntry = { path: string, size: number, };

export type FileList = { commitSha: CommitSha, files: Array<FileEntry>, };

export type GitImport = { 
/**
 * `https://` or `http://`.
 */
url: string, 
/**
 * For a private repository.
 */
token?: string | null, 
/**
 * Store the token, encrypted, for later pulls and pushes.
 */
keepToken?: boolean | null, name?: string | null, };

export type GitRemote = { 
/**
 * Without credentials. `null` while the project has no remote.
 */
url: string | null, branch: string | null, hasToken: boolean, autoPush: boolean, 
/**
 * The session whose checkpoints are pushed by themselves.
 */
sessionId: SessionId | null, };

export type GitRemoteChanges = { url?: string | null, branch?: string | null, 
/**
 * It is stored encrypted. `null` forgets it.
 */
token?: string | null, 
/**
 * Push each checkpoint of one session.
 */
autoPush?: boolean | null, 
/**
 * That session. Left out, the project's first.
 */
sessionId?: SessionId | null, };

/**
 * US dollars per million tokens.
 */
export type GivenPrice = { input: number, output: number, 
/**
 * Left out, a tenth of `input`.
 */
cacheRead?: number | null, };

/**
 * A release that waits for its owner, because it would lose data.
 */
export type HeldRelease = { releaseId: JobId, 
/**
 * Each is a sentence.
 */
losses: Array<string>, };

/**
 * Its bytes are in the object store.
 */
export type Image = { 
/**
 * The SHA-256 of its bytes.
 */
imageId: string, 
/**
 * Safe as a file's name.
 */
name: string, mediaType: string, };

export type Imported = { projectId: ProjectId, sessionId: SessionId, 
/**
 * The job that installs and checks it.
 */
jobId: JobId, seq: Seq, };

export type Invitation = { invitationId: InvitationId, email: string | null, 
/**
 * `null` if that was not recorded.
 */
madeBy: UserId | null, expiresAt: string, };

export type InvitationCreated = { invitationId: InvitationId, 
/**
 * For the link `/join#CODE`. Never shown again.
 */
code: string, expiresAt: string, };

export type InvitationId = string;

export type InvitationList = { invitations: Array<Invitation>, };

export type JobCheckpointed = { jobId: JobId, commitSha: CommitSha, };

export type JobCompleted = { jobId: JobId, outcome: JobOutcome, };

export type JobId = string;

export type JobList = { jobs: Array<JobView>, };

export type JobModel = { 
/**
 * `provider/name`.
 */
model?: string | null, };

export type JobOutcome = "verified" | "unverified" | "exhausted" | "abandoned";

export type JobPaused = { jobId: JobId, reason: PauseReason, };

export type JobPhase = "queued" | "working" | "verifying" | "repairing" | "paused" | "ended";

export type JobRef = { jobId: JobId, };

export type JobStarted = { jobId: JobId, objective: string, 
/**
 * How many repairs it may have.
 */
maxRepairs: number, };

/**
 * What a person is shown of a job. The browser's fold makes the same from the same events.
 */
export type JobView = { jobId: JobId, objective: string, 
/**
 * `null` for a change.
 */
model: string | null, change: ChangeKind | null, mode: PolicyMode, 
/**
 * The request that waits for an answer.
 */
approval: ApprovalRequested | null, plan: string | null, 
/**
 * What it does for a plan of milestones.
 */
part: PlanPart | null, 
/**
 * The job whose failed turn it carries on.
 */
continues: JobId | null, 
/**
 * It is a second look, whose own cost is `spend`.
 */
isReview: boolean, review: ReviewCompleted | null, phase: JobPhase, 
/**
 * What it waits for, if anything.
 */
waiting: JobWaiting | null, repairs: number, cancelRequested: boolean, outcome: JobOutcome | null, failure: FailureReason | null, commits: Array<CommitSha>, checkpoint: CommitSha | null, 
/**
 * The latest verification's.
 */
checks: Array<CheckResult>, 
/**
 * The user's turn alone.
 */
spend: Spend, repairSpend: Spend, };

/**
 * Something that the job needs has failed in a way that may pass.
 */
export type JobWaiting = { jobId: JobId, cause: WaitCause, text: string, retryAt: string, 
/**
 * A try that fails after this is the last.
 */
giveUpAt: string, };

export type JsonValue = number | string | boolean | Array<JsonValue> | { [key in string]: JsonValue } | null;

export type LatestPlan = { 
/**
 * `null` if the session has never had one.
 */
plan: PlanView | null, };

export type LinkCheck = { kind: LinkKind, code: string, };

export type LinkKind = "invitation" | "reset";

export type Live = { 
/**
 * `null` if the project has never been published with a server.
 */
app: LiveApp | null, };

export type LiveApp = { isAwake: boolean, 
/**
 * What is wrong just now, in a sentence.
 */
trouble: string | null, dataBytes: number, dataFiles: number, maxDataBytes: number, hasAdminLink: boolean, canSendMail: boolean, hosts: Array<string>, tasks: Array<ScheduledTask>, held: HeldRelease | null, 
/**
 * The data cannot be taken back further than this.
 */
earliestData: string | null, 
/**
 * Newest first. Going back to the one that a restore made undoes that restore.
 */
backups: Array<DataBackup>, };

export type LiveChanges = { 
/**
 * All that the app may reach, each as `host` or `host:port`.
 */
hosts: Array<string>, };

export type LiveLog = { 
/**
 * Oldest first.
 */
entries: Array<LiveLogEntry>, };

export type LiveLogEntry = { id: number, at: string, isError: boolean, text: string, };

export type Me = { userId: UserId, email: string | null, operator: boolean, admin: boolean, hasPassword: boolean, 
/**
 * Whether single sign-on is linked.
 */
hasIdentity: boolean, 
/**
 * Of the operator's models, in a calendar month. `null` for the operator.
 */
allowanceUsd: number | null, allowanceSpentUsd: number, 
/**
 * For the operator: a job's workflow is at this address followed by `/job-<jobId>`.
 */
temporalWorkflowsUrl: string | null, maxMessageBytes: number, version: string, };

export type Member = { userId: UserId, 
/**
 * The operator may have none.
 */
email: string | null, role: Role, };

export type MemberList = { 
/**
 * The owner comes first.
 */
members: Array<Member>, };

export type MemoryChanged = { source: string, 
/**
 * Empty once the source is gone.
 */
text: string, };

export type MergeOutcome = "up_to_date" | "fast_forward" | "merged" | "conflicted" | "other";

/**
 * A job has merged a commit from a remote, or found that it cannot.
 */
export type MergeTried = { jobId: JobId, 
/**
 * The session's commit before it.
 */
baseSha: CommitSha, outcome: MergeOutcome, 
/**
 * The paths that conflict, up to 500.
 */
conflicts: Array<string>, 
/**
 * The files that laying out the conflicts has added to the workspace, up to 500. Only these are taken back.
 */
added: Array<string>, };

/**
 * New text for a message that is still queued.
 */
export type MessageEdited = { jobId: JobId, text: string, };

export type Milestone = { title: string, 
/**
 * What the owner will be able to do once it is built.
 */
outcome: string, };

export type MilestoneState = "waiting" | "running" | "done" | "failed";

export type MilestoneView = { title: string, outcome: string, state: MilestoneState, 
/**
 * Its latest job.
 */
jobId: JobId | null, };

export type ModelCall = { callId: EffectId, model: string, 
/**
 * SHA-256 of the request's body, in which `sha256:` and an image's id stand for its bytes.
 */
requestHash: string, 
/**
 * The size that the context was trimmed to fit.
 */
tokenLimit: number, trim: Trim, 
/**
 * Charged to the budgets if the call's real usage is never learned.
 */
estimatedTokens: number, estimatedCostUsd: number | null, costSource?: CostSource | null, 
/**
 * Set if a cap left money only for a shorter reply than the settings allow.
 */
maxOutputTokens?: number | null, 
/**
 * Set if the call summarizes older turns, and is no step of this one.
 */
compaction: Compaction | null, 
/**
 * The job's, unless this is a call to the fallback model.
 */
payer: Payer, 
/**
 * The job's author, whose key or allowance pays. If it names none, that is the project's owner.
 */
userId?: UserId | null, };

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
 * Whether everyone may call it within their allowance.
 */
shared: boolean, 
/**
 * The end of a saved key.
 */
keyHint: string | null, payer: Payer, 
/**
 * The address that it was saved with, if any.
 */
url: string | null, 
/**
 * The price that it was saved with, if any.
 */
givenPrice: GivenPrice | null, 
/**
 * What its calls are counted at. `null` if it cannot be called.
 */
price: ModelPrice | null, };

export type ModelError = { kind: ModelErrorKind, message: string, 
/**
 * The provider's `Retry-After`, however long.
 */
retryAfterMs: number | null, };

export type ModelErrorKind = "transient" | "unavailable" | "unreachable" | "rejected" | "too_long" | "cut_off" | "empty" | "refusal" | "no_tools" | "no_vision" | "unsupported" | "cancelled" | "other";

export type ModelList = { 
/**
 * `null` until a model is set up.
 */
defaultModel: string | null, models: Array<ModelChoice>, providers: Array<ProviderChoice>, demo: Demo, };

/**
 * US dollars per million tokens.
 */
export type ModelPrice = { input: number, output: number, source: CostSource, };

export type ModelResult = { callId: EffectId, ok: boolean, usage: Usage, costUsd: number | null, costSource?: CostSource | null, 
/**
 * The provider's own content, to be sent back untouched.
 */
blocks: Array<JsonValue>, 
/**
 * The reply's prose, whole.
 */
text: string, toolCalls: Array<RequestedTool>, error: ModelError | null, 
/**
 * What the error showed about the server. The session's later requests to this model allow for it.
 */
quirk?: Quirk | null, };

/**
 * Everything about a model that shapes a request's body. Never its address or key.
 */
export type ModelSettings = { 
/**
 * `provider/name`.
 */
model: string, effort: Effort | null, thinking: boolean, maxOutputTokens: number, 
/**
 * The context that Ollama is asked for. Without it, Ollama is called through Chat Completions.
 */
contextWindow?: number | null, quirks?: Array<Quirk>, };

export type ModelSharing = { model: string, shared: boolean, };

export type NewChannel = { kind: ChannelKind, 
/**
 * A webhook's URL, or a push subscription's endpoint. Mail goes to the account's email, and only the operator
 * can name another.
 */
address?: string | null, 
/**
 * A push subscription's.
 */
keys?: PushKeys | null, };

export type NewInvitation = { 
/**
 * Left out, anyone who has the code may use it.
 */
email?: string | null, };

export type NewMember = { email: string, 
/**
 * `editor` or `viewer`.
 */
role: Role, };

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
 * Only the operator may set it. Left out, a saved model keeps its address.
 */
url?: string | null, 
/**
 * For an Anthropic key that spans workspaces.
 */
workspaceId?: string | null, 
/**
 * Left out, a saved model keeps the price that it was given. `null` removes that.
 */
price?: GivenPrice | null, };

export type NewProject = { name?: string | null, };

export type NewToken = { name: string, };

export type NewTurn = { message: string, 
/**
 * `provider/name`. Left out, the default model is used.
 */
model?: string | null, 
/**
 * Left out, the project's mode.
 */
mode?: PolicyMode | null, 
/**
 * Hand it to the running turn, which keeps its model and mode. With none running, it is sent as usual.
 */
steer?: boolean | null, 
/**
 * At most 4. A message that has any, or any references, is never a steer.
 */
images?: Array<AttachedImage> | null, 
/**
 * At most 10.
 */
references?: Array<Reference> | null, };

/**
 * Lets a client react to a notice without reading its text.
 */
export type NoticeCode = "scripted" | "nothing_changed" | "checks_changed" | "checks_errored" | "tests_corrected" | "render_absent" | "repairs_exhausted" | "fallback_model" | "unknown_price" | "context_dropped" | "sandbox_lost" | "sandbox_restarted" | "data_not_saved" | "waiting_for_sandbox" | "install_failed" | "memory_clipped" | "files_left_out" | "no_vision" | "import_tidied" | "import_needs" | "old_failures" | "secrets_in_history" | "env_value_removed" | "live_app_trouble" | "merge_conflict" | "push_refused" | "push_delayed" | "plan_not_started" | "plan_waits" | "key_blocks_queue" | "limit_blocks_queue" | "other";

export type NoticeLevel = "info" | "warning";

export type OllamaModels = { reachable: boolean, 
/**
 * Names without the provider.
 */
models: Array<string>, };

export type OpenLink = { 
/**
 * Whom it is for. `null` for an invitation that anyone may use.
 */
email: string | null, };

export type Outbox = { 
/**
 * Newest first.
 */
mails: Array<OutboxMail>, };

export type OutboxMail = { to: Array<string>, subject: string, text: string, at: string, };

export type OutputStream = "stdout" | "stderr";

export type PasswordChange = { password: string, 
/**
 * Needed if the account has one, unless it is the operator's.
 */
currentPassword?: string | null, 
/**
 * Needed, and taken, only if the account has none.
 */
email?: string | null, 
/**
 * Whether to revoke the account's API tokens, unlink its single sign-on, and withdraw the links that it made.
 * Left out, it is true unless this is the account's first password.
 */
endOtherAccess?: boolean | null, };

export type PasswordReset = { code: string, password: string, };

/**
 * `blocked`: a refused key or a spent limit would fail the job, and the queued ones after it.
 */
export type PauseReason = "interrupted" | "approval" | "blocked" | "other";

/**
 * Whose key a model is called with.
 */
export type Payer = "operator" | "user";

export type PlanAcceptance = { 
/**
 * The job that proposed it.
 */
jobId: JobId, 
/**
 * For carrying it out. Left out, the project's mode, or `auto` if that is `plan`.
 */
mode?: PolicyMode | null, };

/**
 * What is left out stays as it is.
 */
export type PlanChanges = { 
/**
 * All of them, in order. Those that are done or running must be as they were.
 */
milestones?: Array<Milestone> | null, capUsd?: number | null, };

export type PlanCompleted = { planId: JobId, outcome: PlanOutcome, 
/**
 * Someone other than its author stopped it.
 */
byAnother?: boolean, };

/**
 * The whole plan as it now is.
 */
export type PlanEdited = { planId: JobId, milestones: Array<Milestone>, capUsd: number, };

export type PlanOutcome = "verified" | "stopped" | "other";

/**
 * What a job does for its plan. It has one of the two numbers, which count from 1.
 */
export type PlanPart = { planId: JobId, milestone: number | null, reviewRound: number | null, };

/**
 * `proposed`: it has not begun. `owner`: they paused it, or stopped its job. `failed`, `unchanged` and `cap` say
 * how its latest job ended. `blocked`: its next job cannot be started.
 */
export type PlanPause = "proposed" | "owner" | "failed" | "unchanged" | "cap" | "blocked" | "other";

/**
 * No further job is started. One that is running goes on to its end.
 */
export type PlanPaused = { planId: JobId, reason: PlanPause, text: string, 
/**
 * Someone other than its author paused it, such as another editor or the operator.
 */
byAnother?: boolean, };

export type PlanProposed = { jobId: JobId, text: string, };

export type PlanResumed = { planId: JobId, 
/**
 * Set if its jobs have another mode from here on.
 */
mode: PolicyMode | null, };

export type PlanStarted = { planId: JobId, milestones: Array<Milestone>, 
/**
 * The most that all of its jobs may cost together, with the one that drew it up.
 */
capUsd: number, 
/**
 * That of its jobs.
 */
mode: PolicyMode, };

export type PlanSteer = { message: string, };

/**
 * Something that every later job of the plan is told.
 */
export type PlanSteered = { planId: JobId, text: string, author?: Author | null, };

/**
 * What a person is shown of a plan. The browser's fold makes the same from the same events.
 */
export type PlanView = { planId: JobId, objective: string, milestones: Array<MilestoneView>, reviews: Array<ReviewCompleted>, paused: PlanPaused | null, outcome: PlanOutcome | null, 
/**
 * The latest that one of its jobs made.
 */
checkpoint: CommitSha | null, capUsd: number, 
/**
 * Drawing it up, its milestones, and every repair.
 */
spend: Spend, 
/**
 * The reviewer's own turns. The cap covers these too.
 */
reviewSpend: Spend, };

/**
 * `ask`: every command needs approval. `plan`: nothing may change, and the turn ends in a plan.
 */
export type PolicyMode = "auto" | "ask" | "plan";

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
sessionId: SessionId, name: string, createdAt: string, 
/**
 * When a job was last at work in it.
 */
updatedAt: string, 
/**
 * Whether it has a sandbox. If not, it is put away.
 */
running: boolean, busy: boolean, 
/**
 * A job or a plan waits for an answer.
 */
paused: boolean, published: boolean, lastOutcome: JobOutcome | null, 
/**
 * Whether the job of `lastOutcome` was abandoned because someone stopped it.
 */
lastStopped: boolean, 
/**
 * Why that job failed, if it did.
 */
lastCause: string | null, screenshotUrl: string | null, unattendedRetries: boolean, mode: PolicyMode, jobCapUsd: number | null, projectCapUsd: number | null, 
/**
 * Over all of its sessions, as far as prices are known.
 */
spentUsd: number, 
/**
 * The caller's.
 */
role: Role, 
/**
 * The operator may have none.
 */
ownerEmail: string | null, };

export type ProjectChanges = { name?: string | null, 
/**
 * Whether a model call lost in a crash may be replaced while nobody watches.
 */
unattendedRetries?: boolean | null, 
/**
 * For messages that name none.
 */
mode?: PolicyMode | null, 
/**
 * `null` removes the cap.
 */
jobCapUsd?: number | null, 
/**
 * Over all of the project's sessions. `null` removes the cap.
 */
projectCapUsd?: number | null, };

export type ProjectCreated = { projectId: ProjectId, sessionId: SessionId, };

export type ProjectId = string;

export type ProjectList = { projects: Array<Project>, };

export type ProjectPolicy = { 
/**
 * For messages that name none.
 */
mode: PolicyMode, jobCapUsd: number | null, projectCapUsd: number | null, };

export type ProviderChoice = { provider: string, label: string, needsKey: boolean, defaultUrl: string | null, 
/**
 * Names without the provider, best first.
 */
suggestedModels: Array<string>, };

export type PublishRequest = { 
/**
 * A checkpoint of this session. Left out, its latest.
 */
commitSha?: CommitSha | null, };

export type PullRequest = { 
/**
 * Left out, the project's remote.
 */
url?: string | null, 
/**
 * Left out, the one that is remembered for that URL, or else the remote's default.
 */
branch?: string | null, 
/**
 * Left out, the one that is kept for that URL.
 */
token?: string | null, 
/**
 * Store the token, encrypted.
 */
keepToken?: boolean | null, 
/**
 * If the branch conflicts with the session, the job is a paid build in which the agent resolves that.
 */
resolve?: boolean | null, 
/**
 * `provider/name`, for `resolve`. Left out, the caller's default.
 */
model?: string | null, 
/**
 * An earlier pull. What that fetched is merged, and the remote is not asked.
 */
jobId?: JobId | null, };

/**
 * In base64url, as a browser gives them.
 */
export type PushKeys = { p256dh: string, auth: string, };

export type PushRequest = { 
/**
 * Left out, the project's remote.
 */
url?: string | null, 
/**
 * Left out, the one that is kept for that URL.
 */
token?: string | null, 
/**
 * Store the token, encrypted.
 */
keepToken?: boolean | null, 
/**
 * Left out, `main` if `url` is given, and otherwise the remembered one.
 */
branch?: string | null, 
/**
 * Push even if that gives the remote a file with secrets.
 */
allowSecrets?: boolean | null, };

export type Pushed = { url: string, branch: string, commitSha: CommitSha, };

export type QueuedEdit = { jobId: JobId, message: string, };

/**
 * A way in which one server's requests must differ from the usual form.
 */
export type Quirk = "alternating_roles" | "max_completion_tokens" | "no_stream_options" | "short_call_ids" | "reasoning_content" | "thought_signature" | "no_reasoning_summary" | "phase" | "no_ollama_api" | "other";

/**
 * An element that the owner pointed at in the preview, or an error that it threw. The app chose these words.
 */
export type Reference = { kind: ReferenceKind, text: string, path: string | null, line: number | null, };

export type ReferenceKind = "element" | "error";

export type Release = { releaseId: JobId, commitSha: CommitSha, createdAt: string, hasServer: boolean, };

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

export type Reset = { resetId: TokenId, userId: UserId, 
/**
 * `null` if that was not recorded.
 */
madeBy: UserId | null, expiresAt: string, };

export type ResetCreated = { resetId: TokenId, 
/**
 * For the link `/reset#CODE`.
 */
code: string, expiresAt: string, };

export type ResetList = { resets: Array<Reset>, };

export type RestoreRequest = { 
/**
 * Any commit or shelf of the project.
 */
commitSha: CommitSha, };

export type ReviewCompleted = { jobId: JobId, 
/**
 * The reviewer's closing words, which are only advice.
 */
report: string, 
/**
 * The titles of its flows that fail. If there are any, they are committed and the job goes on to repairs.
 */
failedFlows: Array<string>, };

/**
 * Each role may do all that those before it may.
 */
export type Role = "viewer" | "editor" | "owner";

export type ScheduledTask = { name: string, cron: string, timezone: string | null, };

export type SecretFile = { path: string, 
/**
 * The variables that it gives a value. A private key has no name.
 */
names: Array<string>, 
/**
 * If so, a zip has it. A bundle and a push have it either way.
 */
inLatestCommit: boolean, };

export type Secrets = { files: Array<SecretFile>, 
/**
 * The environment values that were logged before they were set.
 */
inLedger: Array<string>, };

export type SentRequest = { callId: EffectId, model: string, 
/**
 * The SHA-256 that was recorded when it was sent.
 */
requestHash: string, 
/**
 * Whether `body` has that hash.
 */
matches: boolean, 
/**
 * The provider's JSON, as text.
 */
body: string, };

/**
 * An event's place in its session's log. The first is 1; 0 means "before everything".
 */
export type Seq = number;

export type Session = { sessionId: SessionId, projectId: ProjectId, head: Seq, commitSha: CommitSha, 
/**
 * `null` while the session is put away.
 */
previewUrl: string | null, };

/**
 * The events before this one are copies of the source's, up to its `seq`.
 */
export type SessionBranched = { sourceSessionId: SessionId, seq: Seq, commitSha: CommitSha, };

export type SessionEvent = { sessionId: SessionId, turnId: TurnId | null, seq: Seq, createdAt: string, } & ({ "type": "user.message", "payload": UserMessage } | { "type": "agent.message", "payload": AgentText } | { "type": "agent.thinking", "payload": AgentText } | { "type": "job.queued", "payload": JobRef } | { "type": "job.started", "payload": JobStarted } | { "type": "job.cancel_requested", "payload": JobRef } | { "type": "job.paused", "payload": JobPaused } | { "type": "job.waiting", "payload": JobWaiting } | { "type": "job.continued", "payload": JobRef } | { "type": "job.checkpointed", "payload": JobCheckpointed } | { "type": "job.completed", "payload": JobCompleted } | { "type": "turn.started", "payload": TurnStarted } | { "type": "turn.completed", "payload": TurnCompleted } | { "type": "turn.failed", "payload": TurnFailed } | { "type": "turn.shelved", "payload": TurnShelved } | { "type": "turn.unshelved", "payload": TurnUnshelved } | { "type": "context.configured", "payload": ContextConfigured } | { "type": "context.note", "payload": ContextNote } | { "type": "model.call", "payload": ModelCall } | { "type": "model.result", "payload": ModelResult } | { "type": "tool.call", "payload": ToolCall } | { "type": "tool.result", "payload": ToolResult } | { "type": "command.output", "payload": CommandOutput } | { "type": "file.changed", "payload": FileChanged } | { "type": "effect.indeterminate", "payload": EffectIndeterminate } | { "type": "verification.started", "payload": JobRef } | { "type": "verification.completed", "payload": VerificationCompleted } | { "type": "preview.ready", "payload": PreviewReady } | { "type": "preview.stopped", "payload": PreviewStopped } | { "type": "system.notice", "payload": SystemNotice } | { "type": "message.edited", "payload": MessageEdited } | { "type": "user.steered", "payload": UserSteered } | { "type": "change.requested", "payload": ChangeRequested } | { "type": "approval.requested", "payload": ApprovalRequested } | { "type": "approval.answered", "payload": ApprovalAnswered } | { "type": "plan.proposed", "payload": PlanProposed } | { "type": "plan.started", "payload": PlanStarted } | { "type": "plan.edited", "payload": PlanEdited } | { "type": "plan.steered", "payload": PlanSteered } | { "type": "plan.paused", "payload": PlanPaused } | { "type": "plan.resumed", "payload": PlanResumed } | { "type": "plan.completed", "payload": PlanCompleted } | { "type": "review.completed", "payload": ReviewCompleted } | { "type": "context.compacted", "payload": ContextCompacted } | { "type": "memory.changed", "payload": MemoryChanged } | { "type": "project.configured", "payload": ProjectPolicy } | { "type": "session.branched", "payload": SessionBranched } | { "type": "merge.tried", "payload": MergeTried } | { "type": "session.pushed", "payload": SessionPushed } | { "type": "site.published", "payload": SitePublished } | { "type": "site.unpublished", "payload": SiteUnpublished } | { "type": "env.changed", "payload": EnvChanged });

export type SessionId = string;

export type SessionPushed = { url: string, branch: string, commitSha: CommitSha, };

export type SignIn = { email: string, password: string, };

export type SignUp = { email: string, password: string, 
/**
 * An invitation's code.
 */
invitation?: string | null, };

/**
 * Who may make an account.
 */
export type Signup = "closed" | "invite" | "open";

export type Site = { 
/**
 * `null` while nothing is published, as is `releaseId`. It changes only when its owner changes it.
 */
url: string | null, releaseId: JobId | null, 
/**
 * Newest first.
 */
releases: Array<Release>, 
/**
 * When the environment values that a release is built with last changed, if that is known.
 */
valuesChangedAt: string | null, };

/**
 * Who may open a published app. `link`: only those who have its secret address.
 */
export type SiteAccess = "link" | "public" | "password";

export type SiteChange = { releaseId: JobId, 
/**
 * Go ahead with a release that is held, and lose what it was held for.
 */
acceptLoss?: boolean | null, };

export type SitePublished = { url: string, 
/**
 * The job that built it.
 */
releaseId: JobId, commitSha: CommitSha, };

export type SiteSettings = { 
/**
 * The address to send, once something is published.
 */
url: string, access: SiteAccess, 
/**
 * Like `domain`, it leads to the app only while `access` is not `link`.
 */
name: string | null, domain: string | null, 
/**
 * The address that a name gives, with `NAME` in its place.
 */
namePattern: string, 
/**
 * Whether `url` works only on the computer that runs Siesta.
 */
isLocal: boolean, 
/**
 * That computer's address on its own network. Only an admin is told.
 */
networkAddress: string | null, };

export type SiteSettingsChanges = { access?: SiteAccess | null, 
/**
 * It is needed when `access` first becomes `password`. A new one shuts out those who gave the old.
 */
password?: string | null, 
/**
 * `null` removes it.
 */
name?: string | null, 
/**
 * `null` removes it.
 */
domain?: string | null, };

export type SiteUnpublished = Record<symbol, never>;

export type Spend = { usage: Usage, 
/**
 * The sum of the costs that are known; `null` if none is.
 */
costUsd: number | null, 
/**
 * Whether any of that rests on an assumed price.
 */
assumed?: boolean, };

export type SystemNotice = { level: NoticeLevel, text: string, code: NoticeCode, };

export type TokenCreated = { tokenId: TokenId, 
/**
 * Never shown again.
 */
token: string, };

export type TokenId = string;

export type TokenList = { tokens: Array<ApiToken>, };

export type TokenSignIn = { token: string, };

export type ToolCall = { toolCallId: EffectId, toolName: string, input: JsonValue, };

export type ToolResult = { toolCallId: EffectId, toolName: string, ok: boolean, output: string, 
/**
 * For a call that failed, a digest of the source files as it left them.
 */
sourceDigest: string | null, 
/**
 * The picture that `read_file` showed the model.
 */
picture?: Image | null, };

export type ToolSchema = { name: string, description: string, inputSchema: JsonValue, };

/**
 * A page that the tour saw, or a flow. A flow that was skipped is `absent`.
 */
export type Tried = { title: string, outcome: CheckOutcome, picture: Image | null, };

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
 * Of the event that it became.
 */
seq: Seq, 
/**
 * Whether it was handed to that job's running turn, and is no job of its own.
 */
steered: boolean, };

export type TurnCompleted = { usage: Usage, durationMs: number, commitSha: CommitSha | null, };

export type TurnFailed = { reason: FailureReason, message: string, 
/**
 * The turn's uncommitted work, if it had any.
 */
shelfSha: CommitSha | null, };

export type TurnId = string;

/**
 * A failed turn's work, which could not be shelved when it failed.
 */
export type TurnShelved = { shelfSha: CommitSha, };

export type TurnSource = "user" | "verification" | "other";

export type TurnStarted = { source: TurnSource, jobId: JobId, 
/**
 * What a repair turn is asked. A user's turn is asked the job's objective.
 */
brief: string | null, };

/**
 * A turn that carries a failed one on has its work back in the workspace.
 */
export type TurnUnshelved = { shelfShas: Array<CommitSha>, };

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
requestKey: string | null, mode: PolicyMode, 
/**
 * The job whose plan this message accepts.
 */
acceptedPlan: JobId | null, payer: Payer, images: Array<Image>, references: Array<Reference>, 
/**
 * A commit from a remote. The job starts from its merge with the session's, and resolves the conflicts.
 */
merges?: CommitSha | null, 
/**
 * The job whose failed turn this one carries on. `text` is then that job's objective.
 */
continues?: JobId | null, 
/**
 * Set if a plan asked for it, in its author's name.
 */
part?: PlanPart | null, 
/**
 * It asks for a second look, and not for a build.
 */
isReview?: boolean, 
/**
 * What the model is told in place of the session's earlier turns.
 */
briefing?: string | null, 
/**
 * Logs of the first release name none, and it was the owner.
 */
author?: Author | null, };

/**
 * A message for the running turn, which its next model call carries.
 */
export type UserSteered = { jobId: JobId, text: string, requestKey: string | null, 
/**
 * Logs of the first release name none, and it was the owner.
 */
author?: Author | null, };

export type VerificationCompleted = { jobId: JobId, checks: Array<CheckResult>, };

/**
 * `storage` is a disk, the object store or the database.
 */
export type WaitCause = "model" | "sandbox" | "storage" | "other";
