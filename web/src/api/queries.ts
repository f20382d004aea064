import { MutationCache, QueryCache, QueryClient, queryOptions, useQuery } from "@tanstack/react-query";
import { toast } from "sonner";
import { claimBrowser } from "@/lib/owner";
import type { CommitSha, EffectId, ProjectId, SessionId } from "./generated";
import { ApiError, hasCode, hasStatus } from "./http";
import { api } from "./routes";

declare module "@tanstack/react-query" {
  interface Register {
    mutationMeta: { showsOwnError?: boolean };
  }
}

/** Its data is `null` while nobody is signed in. */
export const meQuery = queryOptions({
  queryKey: ["me"],
  async queryFn() {
    const me = await api.me().catch((error: unknown) => (hasStatus(error, 401) ? null : Promise.reject(error)));
    if (me) await claimBrowser(me.userId);
    return me;
  },
});

export const useMe = () => useQuery({ ...meQuery, refetchOnMount: false }).data;

const authQuery = queryOptions({ queryKey: ["auth"], queryFn: api.authOptions, staleTime: 10_000 });
export const useAuthOptions = () => useQuery(authQuery).data;

export const tokensQuery = queryOptions({ queryKey: ["tokens"], queryFn: api.tokens });
export const channelsQuery = queryOptions({ queryKey: ["channels"], queryFn: api.channels });
export const accountsQuery = queryOptions({ queryKey: ["accounts"], queryFn: api.accounts });
// Under the accounts' key, because a change to an account can end links.
export const invitationsQuery = queryOptions({ queryKey: ["accounts", "invitations"], queryFn: api.invitations });
export const resetsQuery = queryOptions({ queryKey: ["accounts", "resets"], queryFn: api.resets });

export const modelsQuery = queryOptions({ queryKey: ["models"], queryFn: api.models, staleTime: 10_000 });
export const ollamaQuery = queryOptions({ queryKey: ["ollama"], queryFn: api.ollamaModels });
export const projectsQuery = queryOptions({ queryKey: ["projects"], queryFn: api.projects });

export const projectQuery = (id: ProjectId) =>
  queryOptions({ queryKey: ["projects", id], queryFn: () => api.project(id) });

export const branchesQuery = (id: ProjectId) =>
  queryOptions({ queryKey: ["projects", id, "branches"], queryFn: () => api.branches(id) });

export const siteQuery = (id: ProjectId) => queryOptions({ queryKey: ["site", id], queryFn: () => api.site(id) });
// These two are under the site's key, because whatever changes the site can change them. Neither wakes the app.
export const siteSettingsQuery = (id: ProjectId) =>
  queryOptions({ queryKey: ["site", id, "settings"], queryFn: () => api.siteSettings(id) });
export const liveQuery = (id: ProjectId) =>
  queryOptions({ queryKey: ["site", id, "live"], queryFn: () => api.live(id) });

export const membersQuery = (id: ProjectId) =>
  queryOptions({ queryKey: ["projects", id, "members"], queryFn: () => api.members(id) });

export const envQuery = (id: ProjectId) => queryOptions({ queryKey: ["env", id], queryFn: () => api.env(id) });

export const remoteQuery = (id: ProjectId) =>
  queryOptions({ queryKey: ["remote", id], queryFn: () => api.remote(id), gcTime: 0 });

export const secretsQuery = (id: SessionId) =>
  queryOptions({ queryKey: ["secrets", id], queryFn: () => api.secrets(id), gcTime: 0 });

export const sentRequestQuery = (id: SessionId, call: EffectId) =>
  queryOptions({ queryKey: ["request", id, call], queryFn: () => api.sentRequest(id, call), staleTime: Infinity });

export const sessionQuery = (id: SessionId) =>
  queryOptions({ queryKey: ["session", id], queryFn: () => api.session(id), gcTime: 0 });

// What a commit holds never changes, so these three are never stale.
export const filesQuery = (id: SessionId, commit: CommitSha) =>
  queryOptions({ queryKey: ["files", id, commit], queryFn: () => api.files(id, commit), staleTime: Infinity });

export const fileQuery = (id: SessionId, commit: CommitSha, path: string) =>
  queryOptions({
    queryKey: ["file", id, commit, path],
    queryFn: () => api.file(id, commit, path),
    staleTime: Infinity,
  });

export const diffQuery = (id: SessionId, commit: CommitSha, base?: CommitSha) =>
  queryOptions({
    queryKey: ["diff", id, commit, base],
    queryFn: () => api.diff(id, commit, base),
    staleTime: Infinity,
  });

function noticeSignOut(error: Error) {
  // A mistyped current password is a 401 too, and ends no session.
  if (hasStatus(error, 401) && !hasCode(error, "wrong_password")) queryClient.setQueryData(meQuery.queryKey, null);
}

const isRefusal = (error: Error) => error instanceof ApiError && error.status !== null && error.status < 500;

export const queryClient = new QueryClient({
  queryCache: new QueryCache({ onError: noticeSignOut }),
  mutationCache: new MutationCache({
    onError(error, _variables, _result, mutation) {
      noticeSignOut(error);
      if (!mutation.meta?.showsOwnError) toast.error(error.message);
    },
  }),
  // The server is often on this very machine, where being offline is no obstacle.
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => failures < 2 && !isRefusal(error) },
    mutations: { networkMode: "always" },
  },
});

export const refreshAccounts = () => queryClient.invalidateQueries(accountsQuery);
export const refreshChannels = () => queryClient.invalidateQueries(channelsQuery);
export const refreshSite = (id: ProjectId) => queryClient.invalidateQueries(siteQuery(id));
export const refreshProjects = () => queryClient.invalidateQueries({ queryKey: projectsQuery.queryKey });
