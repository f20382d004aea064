import { useMutation } from "@tanstack/react-query";
import { FileArchive, FolderOpen } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import type { GitImport } from "@/api/generated";
import { refreshProjects } from "@/api/queries";
import { api } from "@/api/routes";
import { RemoteFields } from "@/project/RemoteFields";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { FormError } from "@/ui/Field";
import { FilePicker } from "@/ui/FilePicker";
import { Form } from "@/ui/Form";
import { checkImportSize } from "./limit";
import { projectNameFrom } from "./name";

type Source = { from: "file"; file: File } | { from: "folder"; files: File[] } | { from: "url"; remote: GitImport };

async function importFrom(source: Source, onSent: (share: number) => void) {
  switch (source.from) {
    case "url":
      return api.importGit(source.remote);
    case "file":
      checkImportSize(source.file.name, source.file.size);
      return api.importArchive(projectNameFrom(source.file.name), source.file, onSent);
    case "folder": {
      const { zipFolder } = await import("./zipFolder");
      const { name, zip } = await zipFolder(source.files);
      return api.importArchive(projectNameFrom(name), zip, onSent);
    }
  }
}

export default function ImportDialog({ onClose }: { onClose: () => void }) {
  const [, navigate] = useLocation();
  const [access, setAccess] = useState({ url: "", token: "", keepToken: false });
  const [sent, setSent] = useState(0);
  const { mutate, isPending, variables, error } = useMutation({
    mutationFn: (source: Source) => importFrom(source, setSent),
    onMutate: () => setSent(0),
    meta: { showsOwnError: true },
    // The token and the files are not to linger in the cache.
    gcTime: 0,
    onSuccess: () => void refreshProjects(),
  });
  const busy = isPending ? variables.from : null;
  const fromUrl = variables?.from === "url";

  function start(source: Source) {
    if (!isPending) mutate(source, { onSuccess: ({ projectId }) => navigate(`/projects/${projectId}`) });
  }

  return (
    <Dialog
      title="Import a project"
      description="Siesta installs it and runs its checks. That needs no model."
      onClose={onClose}
    >
      <div className="grid gap-2">
        <div className="grid gap-2 sm:grid-cols-2">
          <FilePicker onPick={([file]) => file && start({ from: "file", file })}>
            {(open) => (
              <Button size="large" icon={FileArchive} busy={busy === "file"} disabled={isPending} onClick={open}>
                Choose a zip or git bundle
              </Button>
            )}
          </FilePicker>
          <FilePicker folder onPick={(files) => start({ from: "folder", files })}>
            {(open) => (
              <Button size="large" icon={FolderOpen} busy={busy === "folder"} disabled={isPending} onClick={open}>
                Choose a folder
              </Button>
            )}
          </FilePicker>
        </div>
        <p className="text-small text-muted">
          Up to 100 MB. A folder’s git history comes along, and node_modules stays behind.
        </p>
        {isPending && !fromUrl && (
          <label className="grid gap-1 text-small text-muted">
            {sent < 1 ? `Sending… ${Math.floor(sent * 100)}%` : "Unpacking…"}
            <progress className="w-full accent-shade" value={sent < 1 ? sent : undefined} />
          </label>
        )}
        <FormError message={fromUrl ? null : error?.message} />
      </div>
      <div className="mt-4 border-t pt-4">
        <Form
          action="Import from the URL"
          error={fromUrl ? error?.message : null}
          busy={busy === "url"}
          onSubmit={() => start({ from: "url", remote: access })}
        >
          <RemoteFields access={access} onChange={(change) => setAccess({ ...access, ...change })} />
        </Form>
      </div>
    </Dialog>
  );
}
