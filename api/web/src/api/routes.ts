import type * as Wire from "./generated";
import { request, requestJson } from "./http";

const LARGEST_PAGE = 10_000;

const project = (id: Wire.ProjectId) => `/projects/${encodeURIComponent(id)}`;
const session = (id: Wire.SessionId) => `/sessions/${encodeURIComponent(id)}`;

export const api = {
  me: () => requestJson<Wire.Me>("GET", "/me"),
  signIn: (body: Wire.TokenSignIn) => request("POST", "/auth/token", { body }),
  signOut: () => request("POST", "/auth/signout"),

  models: () => requestJson<Wire.ModelList>("GET", "/models"),
  addModel: (body: Wire.NewModel) => requestJson<Wire.ModelList>("POST", "/models", { body }),
  removeModel: (model: string) => requestJson<Wire.ModelList>("DELETE", "/models", { query: { model } }),
  ollamaModels: () => requestJson<Wire.OllamaModels>("GET", "/models/ollama"),

  projects: () => requestJson<Wire.ProjectList>("GET", "/projects"),
  project: (id: Wire.ProjectId) => requestJson<Wire.Project>("GET", project(id)),
  createProject: (body: Wire.NewProject) => requestJson<Wire.ProjectCreated>("POST", "/projects", { body }),
  changeProject: (id: Wire.ProjectId, body: Wire.ProjectChanges) =>
    requestJson<Wire.Project>("PATCH", project(id), { body }),
  deleteProject: (id: Wire.ProjectId) => request("DELETE", project(id)),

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
  cancel: (id: Wire.SessionId, body: Wire.CancelRequest) => request("POST", `${session(id)}/cancel`, { body }),
  open: (id: Wire.SessionId) => request("POST", `${session(id)}/open`),
  putAway: (id: Wire.SessionId) => request("POST", `${session(id)}/close`),

  files: (id: Wire.SessionId, commit: Wire.CommitSha) =>
    requestJson<Wire.FileList>("GET", `${session(id)}/files`, { query: { commit } }),
  file: (id: Wire.SessionId, commit: Wire.CommitSha, path: string) =>
    request("GET", `${session(id)}/file`, { query: { path, commit } }).then((response) => response.bytes()),
  diff: (id: Wire.SessionId, commit: Wire.CommitSha, base?: Wire.CommitSha) =>
    requestJson<Wire.CommitDiff>("GET", `${session(id)}/diff`, { query: { commit, base } }),
};
