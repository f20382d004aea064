import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { ChevronLeft } from "lucide-react";
import { useMemo } from "react";
import { filesQuery } from "@/api/queries";
import { shortSha } from "@/lib/format";
import { buttonClasses } from "@/ui/Button";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { placeHref, usePlace } from "../place";
import { PlaceLink } from "../PlaceLink";
import { useLatestCommit } from "../session";
import { useSessionId } from "../store";
import { FileTree } from "./FileTree";
import { FileView } from "./FileView";
import { buildTree } from "./tree";

const FIRST_FILE = "src/App.tsx";

export default function CodeView() {
  const place = usePlace();
  const latest = useLatestCommit();
  const commit = place.commit ?? latest ?? "";
  const list = useQuery({ ...filesQuery(useSessionId(), commit), placeholderData: keepPreviousData });
  const nodes = useMemo(() => buildTree(list.data?.files.map((file) => file.path) ?? []), [list.data]);
  if (!list.data) return <Unloaded query={list} />;

  const path = place.path ?? FIRST_FILE;
  const file = list.data.files.find((entry) => entry.path === path);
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
        <FileTree nodes={nodes} selected={path} hrefOf={(chosen) => placeHref({ ...place, path: chosen })} />
      </nav>
      <div className={clsx("flex min-w-0 flex-1 flex-col", !fileChosen && "max-md:hidden")}>
        <div className="flex h-12 shrink-0 items-center gap-3 border-b pr-4 text-xs md:pl-4">
          <PlaceLink to={{ ...place, path: undefined }} className={clsx(buttonClasses("quiet", "small"), "md:hidden")}>
            <ChevronLeft />
            Files
          </PlaceLink>
          <h2 className="mr-auto truncate font-mono">{path}</h2>
          <code className="text-muted">{shortSha(commit)}</code>
          {commit !== latest && <PlaceLink to={{ ...place, commit: undefined }}>Latest</PlaceLink>}
        </div>
        <div className="min-h-0 flex-1">
          {file ? (
            <FileView commit={list.data.commitSha} file={file} />
          ) : (
            <Placeholder title="Choose a file" text={`This commit has no ${path}.`} />
          )}
        </div>
      </div>
    </section>
  );
}
