import { ArchiveRestore } from "lucide-react";
import type { ReactNode } from "react";
import type { CommitSha } from "@/api/generated";
import { isOpen, replacesFiles, type Job } from "@/log/job";
import { Button } from "@/ui/Button";
import { useRestore } from "./history";
import { useLatestCommit } from "./session";
import { useWorkspace } from "./store";
import { onlyFor } from "./roles";

const restores = ({ change }: Job, commit: CommitSha) => change?.commitSha === commit && replacesFiles(change.kind);

/** Shows nothing if the files are that commit's already. */
export const RestoreButton = onlyFor(
  "editor",
  function RestoreButton({ commit, children }: { commit: CommitSha; children: ReactNode }) {
    const restore = useRestore();
    const latest = useLatestCommit();
    const state = useWorkspace(({ log }) => {
      const current = log.jobs.current();
      if (log.jobs.queued().some((job) => restores(job, commit))) return "underway";
      if (!current || !restores(current, commit) || current.outcome === "abandoned") return "offered";
      return isOpen(current) ? "underway" : "done";
    });
    if (commit === latest || state === "done") return null;
    return (
      <Button
        icon={ArchiveRestore}
        busy={restore.isPending || state === "underway"}
        onClick={() => restore.mutate(commit)}
      >
        {children}
      </Button>
    );
  },
);
