import type * as Wire from "./generated";
import { apiUrl, request, requestJson, upload } from "./http";

const LARGEST_PAGE = 10_000;

const project = (id: Wire.ProjectId) => `/projects/${encodeURIComponent(id)}`;
const session = (id: Wire.SessionId) => `/sessions/${encodeURIComponent(id)}`;
const account = (id: Wire.UserId) => `/admin/users/${encodeURIComponent(id)}`;
const channel = (id: Wire.ChannelId) => `/me/notifications/${encodeURIComponent(id)}`;

export const oidcUrl = (query: { invitation?: string; link?: "true" }) => apiUrl("/auth/oidc", query);

export type ExportFormat = "zip" | "bundle" | "ledger";
export const exportUrl = (id: Wire.SessionId, format: ExportFormat) => apiUrl(`${session(id)}/export`, { format });

const images = (id: Wire.SessionId) => `${session(id)}/images`;
export const imageUrl = (id: Wire.SessionId, { imageId }: Wire.Image) =>
  apiUrl(`${images(id)}/${encodeURIComponent(imageId)}`);

/** Whose data is meant: a project's live app's, or a session's preview's. */
export type DataSource = { side: "live"; projectId: Wire.ProjectId } | { side: "preview"; sessionId: Wire.SessionId };

const live = (id: Wire.ProjectId) => `${project(id)}/live`;
const preview = (id: Wire.SessionId) => `${session(id)}/preview`;
const appOf = (source: DataSource) => (source.side === "live" ? live(source.projectId) : preview(source.sessionId));

/** A table as CSV, or with no table the whole SQLite file. */
export const downloadUrl = (source: DataSource, database: string, table?: string) =>
  apiUrl(`${appOf(source)}/download`, { database, table });

export const api = {
  me: () => requestJson<Wire.Me>("GET", "/me"),
  authOptions: () => requestJson<Wire.AuthOptions>("GET", "/auth"),
  signUp: (body: Wire.SignUp) => request("POST", "/auth/signup", { body }),
  signIn: (body: Wire.SignIn) => request("POST", "/auth/signin", { body }),
  signInByToken: (body: Wire.TokenSignIn) => request("POST", "/auth/token", { body }),
  resetPassword: (body: Wire.PasswordReset) => request("POST", "/auth/reset", { body }),
  checkLink: (body: Wire.LinkCheck) => requestJson<Wire.OpenLink>("POST", "/auth/link", { body }),
  signOut: () => request("POST", "/auth/signout"),
  changePassword: (body: Wire.PasswordChange) => request("PUT", "/me/password", { body }),
  changeEmail: (body: Wire.EmailChange) => request("PUT", "/me/email", { body }),

  tokens: () => requestJson<Wire.TokenList>("GET", "/tokens"),
  createToken: (body: Wire.NewToken) => requestJson<Wire.TokenCreated>("POST", "/tokens", { body }),
  revokeToken: (id: Wire.TokenId) => request("DELETE", `/tokens/${encodeURIComponent(id)}`),

  channels: () => requestJson<Wire.ChannelList>("GET", "/me/notifications"),
  addChannel: (body: Wire.NewChannel) => requestJson<Wire.ChannelCreated>("POST", "/me/notifications", { body }),
  removeChannel: (id: Wire.ChannelId) => request("DELETE", channel(id)),
  testChannel: (id: Wire.ChannelId) => request("POST", `${channel(id)}/test`),

  accounts: () => requestJson<Wire.AccountList>("GET", "/admin/users"),
  changeAccount: (id: Wire.UserId, body: Wire.AccountChanges) => request("PATCH", account(id), { body }),
  createReset: (id: Wire.UserId) => requestJson<Wire.ResetCreated>("POST", `${account(id)}/reset`),
  resets: () => requestJson<Wire.ResetList>("GET", "/admin/resets"),
  withdrawReset: (id: Wire.TokenId) => request("DELETE", `/admin/resets/${encodeURIComponent(id)}`),
  invitations: () => requestJson<Wire.InvitationList>("GET", "/admin/invitations"),
  invite: (body: Wire.NewInvitation) => requestJson<Wire.InvitationCreated>("POST", "/admin/invitations", { body }),
  withdrawInvitation: (id: Wire.InvitationId) => request("DELETE", `/admin/invitations/${encodeURIComponent(id)}`),

  models: () => requestJson<Wire.ModelList>("GET", "/models"),
  addModel: (body: Wire.NewModel) => requestJson<Wire.ModelList>("POST", "/models", { body }),
  removeModel: (model: string) => requestJson<Wire.ModelList>("DELETE", "/models", { query: { model } }),
  shareModel: (body: Wire.ModelSharing) => requestJson<Wire.ModelList>("PUT", "/models/shared", { body }),
  ollamaModels: () => requestJson<Wire.OllamaModels>("GET", "/models/ollama"),

  projects: () => requestJson<Wire.ProjectList>("GET", "/projects"),
  project: (id: Wire.ProjectId) => requestJson<Wire.Project>("GET", project(id)),
  createProject: (body: Wire.NewProject) => requestJson<Wire.ProjectCreated>("POST", "/projects", { body }),
  changeProject: (id: Wire.ProjectId, body: Wire.ProjectChanges) =>
    requestJson<Wire.Project>("PATCH", project(id), { body }),
  deleteProject: (id: Wire.ProjectId) => request("DELETE", project(id)),
  branches: (id: Wire.ProjectId) => requestJson<Wire.BranchList>("GET", `${project(id)}/sessions`),
  members: (id: Wire.ProjectId) => requestJson<Wire.MemberList>("GET", `${project(id)}/members`),
  share: (id: Wire.ProjectId, body: Wire.NewMember) =>
    requestJson<Wire.MemberList>("POST", `${project(id)}/members`, { body }),
  removeMember: (id: Wire.ProjectId, member: Wire.UserId, keepAddresses: boolean) =>
    request("DELETE", `${project(id)}/members/${member}`, { query: { keepAddresses: String(keepAddresses) } }),
  importArchive: (name: string, body: Blob, onSent: (share: number) => void) =>
    upload<Wire.Imported>(apiUrl("/imports", { name }), body, onSent),
  importGit: (body: Wire.GitImport) => requestJson<Wire.Imported>("POST", "/imports/git", { body }),
  env: (id: Wire.ProjectId) => requestJson<Wire.EnvNames>("GET", `${project(id)}/env`),
  changeEnv: (id: Wire.ProjectId, body: Wire.EnvChanges) =>
    requestJson<Wire.EnvNames>("PATCH", `${project(id)}/env`, { body }),

  site: (id: Wire.ProjectId) => requestJson<Wire.Site>("GET", `${project(id)}/site`),
  changeSite: (id: Wire.ProjectId, body: Wire.SiteChange) =>
    requestJson<Wire.Site>("PUT", `${project(id)}/site`, { body }),
  unpublish: (id: Wire.ProjectId) => request("DELETE", `${project(id)}/site`),
  replaceSiteAddress: (id: Wire.ProjectId) => requestJson<Wire.Address>("POST", `${project(id)}/site/address`),
  siteSettings: (id: Wire.ProjectId) => requestJson<Wire.SiteSettings>("GET", `${project(id)}/site/settings`),
  changeSiteSettings: (id: Wire.ProjectId, body: Wire.SiteSettingsChanges) =>
    requestJson<Wire.SiteSettings>("PATCH", `${project(id)}/site/settings`, { body }),
  publish: (id: Wire.SessionId, body: Wire.PublishRequest) =>
    requestJson<Wire.TurnAccepted>("POST", `${session(id)}/publish`, { body }),
  secrets: (id: Wire.SessionId) => requestJson<Wire.Secrets>("GET", `${session(id)}/secrets`),
  remote: (id: Wire.ProjectId) => requestJson<Wire.GitRemote>("GET", `${project(id)}/remote`),
  setRemote: (id: Wire.ProjectId, body: Wire.GitRemoteChanges) =>
    requestJson<Wire.GitRemote>("PUT", `${project(id)}/remote`, { body }),
  forgetRemote: (id: Wire.ProjectId) => request("DELETE", `${project(id)}/remote`),
  pull: (id: Wire.SessionId, body: Wire.PullRequest, requestKey?: string) =>
    requestJson<Wire.TurnAccepted>("POST", `${session(id)}/pull`, {
      body,
      headers: requestKey ? { "Idempotency-Key": requestKey } : {},
    }),
  push: (id: Wire.SessionId, body: Wire.PushRequest) =>
    requestJson<Wire.Pushed>("POST", `${session(id)}/push`, { body }),

  live: (id: Wire.ProjectId) => requestJson<Wire.Live>("GET", live(id)),
  changeLive: (id: Wire.ProjectId, body: Wire.LiveChanges) => requestJson<Wire.Live>("PATCH", live(id), { body }),
  dismissHeld: (id: Wire.ProjectId) => request("DELETE", `${live(id)}/held`),
  liveLog: (id: Wire.ProjectId, after?: number) =>
    requestJson<Wire.LiveLog>("GET", `${live(id)}/log`, { query: { after: after?.toString() } }),
  restoreData: (id: Wire.ProjectId, body: Wire.DataRestore) =>
    requestJson<Wire.DataRestored>("POST", `${live(id)}/restore`, { body }),
  adminLink: (source: DataSource) => requestJson<Wire.Address>("GET", `${appOf(source)}/admin-link`),
  tables: (source: DataSource) => requestJson<Wire.Databases>("GET", `${appOf(source)}/tables`),
  rows: (source: DataSource, database: string, table: string, offset: number) =>
    requestJson<Wire.DataRows>("GET", `${appOf(source)}/rows`, { query: { database, table, offset: String(offset) } }),
  outbox: (id: Wire.SessionId) => requestJson<Wire.Outbox>("GET", `${preview(id)}/outbox`),

  session: (id: Wire.SessionId) => requestJson<Wire.Session>("GET", session(id)),
  events: (id: Wire.SessionId, after: Wire.Seq) =>
    requestJson<{ events: Wire.SessionEvent[]; head: Wire.Seq }>("GET", `${session(id)}/events`, {
      query: { after: String(after), limit: String(LARGEST_PAGE) },
    }),
  sendTurn: (id: Wire.SessionId, body: Wire.NewTurn, requestKey: string) =>
    requestJson<Wire.TurnAccepted>("POST", `${session(id)}/turns`, {
      body,
      headers: { "Idempotency-Key": requestKey },
    }),
  addImage: (id: Wire.SessionId, file: File) =>
    requestJson<Wire.Image>("POST", images(id), { query: { name: file.name }, body: file }),
  reword: (id: Wire.SessionId, body: Wire.QueuedEdit) => request("PATCH", `${session(id)}/turns`, { body }),
  answer: (id: Wire.SessionId, body: Wire.ApprovalAnswer) => request("POST", `${session(id)}/approval`, { body }),
  acceptPlan: (id: Wire.SessionId, body: Wire.PlanAcceptance) => request("POST", `${session(id)}/accept`, { body }),
  restore: (id: Wire.SessionId, body: Wire.RestoreRequest) => request("POST", `${session(id)}/restore`, { body }),
  check: (id: Wire.SessionId, requestKey: string) =>
    requestJson<Wire.TurnAccepted>("POST", `${session(id)}/check`, { headers: { "Idempotency-Key": requestKey } }),
  carryOn: (id: Wire.SessionId, body: Wire.JobModel) =>
    requestJson<Wire.TurnAccepted>("POST", `${session(id)}/continue`, { body }),
  review: (id: Wire.SessionId, body: Wire.JobModel, requestKey: string) =>
    requestJson<Wire.TurnAccepted>("POST", `${session(id)}/review`, {
      body,
      headers: { "Idempotency-Key": requestKey },
    }),
  branch: (id: Wire.SessionId, body: Wire.BranchRequest) =>
    requestJson<Wire.Branched>("POST", `${session(id)}/branch`, { body }),
  sentRequest: (id: Wire.SessionId, call: Wire.EffectId) =>
    requestJson<Wire.SentRequest>("GET", `${session(id)}/request`, { query: { call } }),
  cancel: (id: Wire.SessionId, body: Wire.CancelRequest) => request("POST", `${session(id)}/cancel`, { body }),
  open: (id: Wire.SessionId) => request("POST", `${session(id)}/open`),
  replacePreviewAddress: (id: Wire.SessionId) => requestJson<Wire.Address>("POST", `${preview(id)}/address`),
  putAway: (id: Wire.SessionId) => request("POST", `${session(id)}/close`),

  editPlan: (id: Wire.SessionId, body: Wire.PlanChanges) => request("PATCH", `${session(id)}/plan`, { body }),
  steerPlan: (id: Wire.SessionId, body: Wire.PlanSteer) => request("POST", `${session(id)}/plan/steer`, { body }),
  pausePlan: (id: Wire.SessionId) => request("POST", `${session(id)}/plan/pause`),
  resumePlan: (id: Wire.SessionId) => request("POST", `${session(id)}/plan/resume`),
  stopPlan: (id: Wire.SessionId) => request("POST", `${session(id)}/plan/stop`),

  commits: (id: Wire.SessionId) => requestJson<Wire.CommitList>("GET", `${session(id)}/commits`),
  editFile: (id: Wire.SessionId, body: Wire.FileEdit) =>
    requestJson<Wire.TurnAccepted>("PUT", `${session(id)}/file`, { body }),
  files: (id: Wire.SessionId, commit: Wire.CommitSha) =>
    requestJson<Wire.FileList>("GET", `${session(id)}/files`, { query: { commit } }),
  file: (id: Wire.SessionId, commit: Wire.CommitSha, path: string) =>
    request("GET", `${session(id)}/file`, { query: { path, commit } }).then((response) => response.bytes()),
  diff: (id: Wire.SessionId, commit: Wire.CommitSha, base?: Wire.CommitSha) =>
    requestJson<Wire.CommitDiff>("GET", `${session(id)}/diff`, { query: { commit, base } }),
};
