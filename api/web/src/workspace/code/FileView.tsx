import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import type { CommitSha, FileEntry } from "@/api/generated";
import { apiUrl } from "@/api/http";
import { fileQuery } from "@/api/queries";
import { formatBytes } from "@/lib/format";
import { buttonClasses } from "@/ui/Button";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { useSessionId } from "../store";
import { Source } from "./Source";

const LARGEST_SHOWN_BYTES = 2_000_000;

export function FileView({ commit, file: { path, size } }: { commit: CommitSha; file: FileEntry }) {
  const sessionId = useSessionId();
  const tooLarge = size > LARGEST_SHOWN_BYTES;
  const bytes = useQuery({ ...fileQuery(sessionId, commit, path), enabled: !tooLarge });
  const text = useMemo(
    () => (bytes.data && !bytes.data.includes(0) ? new TextDecoder().decode(bytes.data) : null),
    [bytes.data],
  );

  if (text !== null) return <Source path={path} text={text} />;
  if (!tooLarge && !bytes.data) return <Unloaded query={bytes} />;
  return (
    <Placeholder title={tooLarge ? "Too large to show" : "Not a text file"} text={formatBytes(size)}>
      <a
        href={apiUrl(`/sessions/${sessionId}/file`, { path, commit })}
        download={path.split("/").at(-1)}
        className={buttonClasses("plain", "large")}
      >
        Download
      </a>
    </Placeholder>
  );
}
