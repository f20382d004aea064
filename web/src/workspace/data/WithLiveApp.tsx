import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { LiveApp } from "@/api/generated";
import { liveQuery } from "@/api/queries";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { useProjectId } from "../store";

export function WithLiveApp({ children }: { children: (app: LiveApp) => ReactNode }) {
  const live = useQuery(liveQuery(useProjectId()));
  if (!live.data) return <Unloaded query={live} />;
  if (!live.data.app)
    return <Placeholder title="No live data" text="An app has live data once it is published with a server." />;
  return children(live.data.app);
}
