import { useMutation } from "@tanstack/react-query";
import { Ellipsis, Moon, Pencil, SlidersHorizontal, Trash2 } from "lucide-react";
import { useState } from "react";
import type { Project } from "@/api/generated";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";
import { IconButton } from "@/ui/Button";
import { Menu, MenuItem, MenuSeparator } from "@/ui/Menu";
import { DeleteDialog } from "./DeleteDialog";
import { RenameDialog } from "./RenameDialog";
import { RetriesDialog } from "./RetriesDialog";

export function ProjectMenu({ project, running, busy }: { project: Project; running: boolean; busy: boolean }) {
  const [dialog, setDialog] = useState<"rename" | "retries" | "delete" | null>(null);
  const putAway = useMutation({ mutationFn: () => api.putAway(project.sessionId), onSuccess: refreshProjects });
  const dialogProps = { project, onClose: () => setDialog(null) };

  return (
    <>
      <Menu align="end" trigger={<IconButton label="Project menu" icon={Ellipsis} />}>
        <MenuItem icon={Pencil} onSelect={() => setDialog("rename")}>
          Rename
        </MenuItem>
        <MenuItem icon={SlidersHorizontal} onSelect={() => setDialog("retries")}>
          Unattended retries
        </MenuItem>
        <MenuSeparator />
        <MenuItem icon={Moon} disabled={busy || !running || putAway.isPending} onSelect={() => putAway.mutate()}>
          Put away
        </MenuItem>
        <MenuItem icon={Trash2} danger disabled={busy} onSelect={() => setDialog("delete")}>
          Delete
        </MenuItem>
        {busy && <p className="max-w-48 px-2 py-1 text-xs text-muted">Stop the open job first, or let it end.</p>}
      </Menu>
      {dialog === "rename" && <RenameDialog {...dialogProps} />}
      {dialog === "retries" && <RetriesDialog {...dialogProps} />}
      {dialog === "delete" && <DeleteDialog {...dialogProps} />}
    </>
  );
}
