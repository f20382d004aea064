import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { Plus } from "lucide-react";
import { useMemo } from "react";
import type { FileList } from "@/api/generated";
import { filesQuery } from "@/api/queries";
import { shortSha } from "@/lib/format";
import { Button, buttonClasses } from "@/ui/Button";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { placeHref, usePlace } from "../place";
import { PlaceLink } from "../PlaceLink";
import { RestoreButton } from "../RestoreButton";
import { useLatestCommit } from "../session";
import { useSessionId } from "../store";
import { beginEdit, useEdit } from "./edits";
import { FileBar } from "./FileBar";
import { FileEditor } from "./FileEditor";
import { FileTree } from "./FileTree";
import { EditButton, FileView } from "./FileView";
import { buildTree, firstFileOf } from "./tree";

const MEMORY_FILE = "AGENTS.md";

export default function CodeView() {
  const place = usePlace();
  const latest = useLatestCommit();
  const commit = place.commit ?? latest ?? "";
  const sessionId = useSessionId();
  const list = useQuery({ ...filesQuery(sessionId, commit), placeholderData: keepPreviousData });
  const paths = useMemo(() => list.data?.files.map((file) => file.path) ?? [], [list.data]);
  const nodes = useMemo(() => buildTree(paths), [paths]);
  const firstFile = useMemo(() => firstFileOf(paths), [paths]);
  const path = place.path ?? firstFile ?? MEMORY_FILE;
  const edit = useEdit(sessionId, path);
  if (!list.data) return <Unloaded query={list} />;

  const lacksMemory = commit === latest && !list.data.files.some((file) => file.path === MEMORY_FILE);
  // A phone has room for the tree or a file, not both.
  const fileChosen = place.path !== undefined;
  return (
    <section aria-label="Code" className="flex h-full">
      <nav
        aria-label="Files"
        className={clsx(
          "w-full shrink-0 overflow-y-auto p-2 md:w-52 md:border-r xl:w-56",
          fileChosen && "max-md:hidden",
        )}
      >
        <FileTree
          nodes={nodes}
          selected={path}
          hrefOf={(chosen) => placeHref({ ...place, path: chosen, line: undefined })}
        />
        {lacksMemory && (
          <PlaceLink to={{ view: "code", path: MEMORY_FILE }} className={clsx(buttonClasses("quiet", "small"), "mt-2")}>
            <Plus />
            Add {MEMORY_FILE}
          </PlaceLink>
        )}
      </nav>
      <div className={clsx("flex min-w-0 flex-1 flex-col", !fileChosen && "max-md:hidden")}>
        {edit && latest && commit === latest ? (
          <FileEditor key={path} path={path} edit={edit} latest={latest} />
        ) : (
          <FileReader path={path} list={list.data} isLatest={commit === latest} />
        )}
      </div>
    </section>
  );
}

function FileReader({
  path,
  list: { commitSha, files },
  isLatest,
}: {
  path: string;
  list: FileList;
  isLatest: boolean;
}) {
  const place = usePlace();
  const sessionId = useSessionId();
  const file = files.find((entry) => entry.path === path);
  const offersMemory = !file && path === MEMORY_FILE && isLatest;
  return (
    <>
      <FileBar path={path}>
        <code className="text-muted max-sm:hidden">{shortSha(commitSha)}</code>
        {isLatest ? (
          file && <EditButton commit={commitSha} file={file} />
        ) : (
          <>
            <PlaceLink to={{ ...place, commit: undefined }}>Latest</PlaceLink>
            <RestoreButton commit={commitSha}>Restore all files</RestoreButton>
          </>
        )}
      </FileBar>
      <div className="min-h-0 flex-1">
        {file && <FileView commit={commitSha} file={file} line={place.line} />}
        {!file && !offersMemory && <Placeholder title="Choose a file" text={`This commit has no ${path}.`} />}
        {offersMemory && (
          <Placeholder title="The agent’s memory" text="Whatever you write in AGENTS.md goes with every request.">
            <Button look="primary" size="large" onClick={() => beginEdit(sessionId, path, commitSha, "")}>
              Write it
            </Button>
          </Placeholder>
        )}
      </div>
    </>
  );
}
