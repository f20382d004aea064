import { useQuery } from "@tanstack/react-query";
import { Pencil } from "lucide-react";
import { useMemo } from "react";
import type { CommitSha, FileEntry } from "@/api/generated";
import { apiUrl } from "@/api/http";
import { fileQuery } from "@/api/queries";
import { formatBytes } from "@/lib/format";
import { Button, buttonClasses } from "@/ui/Button";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { useSessionId } from "../store";
import { beginEdit } from "./edits";
import { Source } from "./Source";
import { editableText, LARGEST_EDIT_BYTES } from "./text";
import { onlyFor } from "../roles";

const LARGEST_SHOWN_BYTES = 2_000_000;
const PICTURE = /\.(avif|gif|ico|jpe?g|png|webp)$/i;

interface Props {
  commit: CommitSha;
  file: FileEntry;
}

export const EditButton = onlyFor("editor", function EditButton({ commit, file: { path, size } }: Props) {
  const sessionId = useSessionId();
  const { data } = useQuery({ ...fileQuery(sessionId, commit, path), enabled: size <= LARGEST_EDIT_BYTES });
  const text = useMemo(() => (data ? editableText(data) : null), [data]);
  if (text === null) return null;
  return (
    <Button icon={Pencil} onClick={() => beginEdit(sessionId, path, commit, text)}>
      Edit
    </Button>
  );
});

export function FileView({ commit, file: { path, size }, line }: Props & { line?: number }) {
  const sessionId = useSessionId();
  const tooLarge = size > LARGEST_SHOWN_BYTES;
  const bytes = useQuery({ ...fileQuery(sessionId, commit, path), enabled: !tooLarge });
  const text = useMemo(
    () => (bytes.data && !bytes.data.includes(0) ? new TextDecoder().decode(bytes.data) : null),
    [bytes.data],
  );
  const url = apiUrl(`/sessions/${sessionId}/file`, { path, commit });

  if (PICTURE.test(path)) {
    return (
      <div className="flex h-full items-center justify-center bg-well p-8">
        <img src={url} alt={path} className="max-h-full max-w-full object-contain" />
      </div>
    );
  }
  if (text !== null) return <Source path={path} text={text} line={line} />;
  if (!tooLarge && !bytes.data) return <Unloaded query={bytes} />;
  return (
    <Placeholder title={tooLarge ? "Too large to show" : "Not a text file"} text={formatBytes(size)}>
      <a href={url} download={path.split("/").at(-1)} className={buttonClasses("plain", "large")}>
        Download
      </a>
    </Placeholder>
  );
}
