// What an app has stored. Nothing here outlives its screen in the cache, since it may be visitors' data.

import { keepPreviousData, queryOptions } from "@tanstack/react-query";
import type { LiveLogEntry, ProjectId, SessionId } from "@/api/generated";
import { queryClient } from "@/api/queries";
import { api, type DataSource } from "@/api/routes";

const LOG_POLL_MS = 2000;
const MOST_LOG_ENTRIES = 500;

// Reading live tables wakes the app, so they are read only when the owner asks.
const ON_REQUEST = { gcTime: 0, refetchOnWindowFocus: false, refetchOnReconnect: false };

export const tablesQuery = (source: DataSource) =>
  queryOptions({ queryKey: ["data", source, "tables"], queryFn: () => api.tables(source), ...ON_REQUEST });

/** The last page stays while the next loads, so each page says where it starts. */
export const rowsQuery = (source: DataSource, database: string, table: string, offset: number) =>
  queryOptions({
    queryKey: ["data", source, "rows", database, table, offset],
    queryFn: async () => ({ ...(await api.rows(source, database, table, offset)), offset }),
    placeholderData: keepPreviousData,
    ...ON_REQUEST,
  });

export const refreshData = (source: DataSource) => queryClient.invalidateQueries({ queryKey: ["data", source] });

export const outboxQuery = (id: SessionId) =>
  queryOptions({ queryKey: ["outbox", id], queryFn: () => api.outbox(id), gcTime: 0 });

/** Asks only for what is new. A hidden tab does not poll. */
export function liveLogQuery(id: ProjectId) {
  const queryKey = ["live log", id];
  return queryOptions({
    queryKey,
    async queryFn() {
      const known = queryClient.getQueryData<LiveLogEntry[]>(queryKey) ?? [];
      const { entries } = await api.liveLog(id, known.at(-1)?.id);
      return [...known, ...entries].slice(-MOST_LOG_ENTRIES);
    },
    refetchInterval: LOG_POLL_MS,
    gcTime: 0,
  });
}
