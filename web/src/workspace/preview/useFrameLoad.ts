import { useState } from "react";
import { isOpen } from "@/log/job";
import { useWorkspace, useWorkspaceStore } from "../store";

/**
 * Hot reloading drops an edit that is made while the page loads. So a frame whose load overlapped a turn gets a new key
 * when that turn commits, as does one whose server has changed under it. Any other frame is left alone, and the app keeps its state.
 */
export function useFrameLoad() {
  const store = useWorkspaceStore();
  const commit = useWorkspace(({ log }) => log.latestCommit);
  const server = useWorkspace(({ log }) => log.latestServerCommit);
  const [load, setLoad] = useState({ key: 0, commit, server, loaded: false, mayBeStale: true });
  if ((load.mayBeStale && load.commit !== commit) || load.server !== server)
    setLoad({ key: load.key + 1, commit, server, loaded: false, mayBeStale: true });

  function onLoad() {
    const job = store.getState().log.jobs.current();
    setLoad({
      key: load.key,
      commit,
      server,
      loaded: true,
      mayBeStale: job !== undefined && isOpen(job) && !job.verifying,
    });
  }

  return { key: load.key, loaded: load.loaded, onLoad };
}
