import { ArchiveRestore, Ellipsis, GitBranch, ListTree, Undo2 } from "lucide-react";
import { useLocation } from "wouter";
import { firstCommitToUndo, ownCommitsOf, type Job } from "@/log/job";
import { IconButton } from "@/ui/Button";
import { Menu, MenuItem } from "@/ui/Menu";
import { useBranch, useIsGoingBack, useRestore, useRestoreParent } from "../history";
import { placeHref } from "../place";
import { useWorkspace } from "../store";
import { onlyFor } from "../roles";

interface Props {
  job: Job;
  onChosen?: () => void;
}

export const JobMenu = onlyFor("editor", function JobMenu(props: Props) {
  return (
    <Menu align="end" trigger={<IconButton label="Job menu" icon={Ellipsis} />}>
      <Choices {...props} />
    </Menu>
  );
});

/** Apart, so that a closed menu subscribes to nothing. */
function Choices({ job, onChosen }: Props) {
  const [, navigate] = useLocation();
  const [restore, restoreParent, branch] = [useRestore(), useRestoreParent(), useBranch()];
  const busy = useIsGoingBack();
  const latest = useWorkspace(({ log }) => log.latestCommit);
  const [first, last] = job.outcome ? [firstCommitToUndo(job), job.checkpoint ?? ownCommitsOf(job).at(-1)] : [];
  const shelf = job.turns.at(-1)?.failure?.shelfSha;
  const boundary = job.startedAt === null ? null : job.endedSeq;

  const choose = (act: () => void) => () => {
    act();
    onChosen?.();
  };

  return (
    <>
      <MenuItem icon={ListTree} onSelect={choose(() => navigate(placeHref({ view: "inspector", job: job.jobId })))}>
        Inspect
      </MenuItem>
      {boundary && (
        <MenuItem icon={GitBranch} disabled={busy} onSelect={choose(() => branch.mutate({ seq: boundary }))}>
          Branch from here
        </MenuItem>
      )}
      {last && last !== latest && (
        <MenuItem icon={ArchiveRestore} disabled={busy} onSelect={choose(() => restore.mutate(last))}>
          {job.checkpoint ? "Restore its checkpoint" : "Restore its last commit"}
        </MenuItem>
      )}
      {shelf && (
        <MenuItem icon={ArchiveRestore} disabled={busy} onSelect={choose(() => restore.mutate(shelf))}>
          Restore its shelf
        </MenuItem>
      )}
      {first && (
        <MenuItem icon={Undo2} disabled={busy} onSelect={choose(() => restoreParent.mutate(first))}>
          {last === latest ? "Undo this job" : "Undo this job and all later ones"}
        </MenuItem>
      )}
    </>
  );
}
