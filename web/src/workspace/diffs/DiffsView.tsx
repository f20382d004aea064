import { useMediaQuery } from "@mantine/hooks";
import { useQuery } from "@tanstack/react-query";
import { ChevronDown } from "lucide-react";
import { useLocation } from "wouter";
import { useShallow } from "zustand/shallow";
import type { CommitSha } from "@/api/generated";
import { diffQuery } from "@/api/queries";
import { count, shortSha } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Menu, MenuChoices } from "@/ui/Menu";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { placeHref, usePlace } from "../place";
import { RestoreButton } from "../RestoreButton";
import { useSessionId, useWorkspace } from "../store";
import FileDiffView from "./FileDiffView";
import { LineCounts } from "./LineCounts";
import { diffsOf, type TurnDiff } from "./turnDiffs";

const titleOf = ({ label, objective }: TurnDiff) => (label === "Diff" ? objective : `${label}: ${objective}`);

export default function DiffsView() {
  const [, navigate] = useLocation();
  const place = usePlace();
  const diffs = useWorkspace(useShallow(({ log }) => log.jobs.all()))
    .flatMap(diffsOf)
    .toReversed();
  const commit = place.commit ?? diffs[0]?.commit;
  if (!commit) return <Placeholder title="No diffs yet" text="Each turn that changes a file leaves its diff here." />;

  const chosen = diffs.find((diff) => diff.commit === commit);
  const trigger = (
    <Button look="quiet" className="min-w-0 shrink!">
      <span className="truncate text-ink">{chosen ? titleOf(chosen) : "Choose a turn"}</span>
      <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <section aria-label="Diffs" className="flex h-full flex-col">
      <div className="flex h-12 shrink-0 items-center justify-between gap-3 border-b pr-4 pl-2">
        <Menu align="start" trigger={trigger}>
          <MenuChoices
            label="Turn"
            value={commit}
            choices={diffs.map((diff) => ({ value: diff.commit, label: titleOf(diff).slice(0, 80) }))}
            onChange={(next) => navigate(placeHref({ view: "diffs", commit: next }))}
          />
        </Menu>
        <code className="ml-auto text-xs text-muted">{shortSha(commit)}</code>
        <RestoreButton commit={commit}>Restore</RestoreButton>
      </div>
      <CommitFiles key={commit} commit={commit} base={place.base ?? chosen?.base} />
    </section>
  );
}

function CommitFiles({ commit, base }: { commit: CommitSha; base?: CommitSha }) {
  const diff = useQuery(diffQuery(useSessionId(), commit, base));
  const isPhone = useMediaQuery("(width < 48rem)", false, { getInitialValueInEffect: false });
  if (!diff.data) return <Unloaded query={diff} />;
  const { files } = diff.data;
  return (
    <div tabIndex={0} className="min-h-0 flex-1 space-y-3 overflow-y-auto p-3 -outline-offset-2 md:p-4">
      <p className="flex items-center gap-2 text-small text-muted">
        {count(files.length, "file")} changed
        <LineCounts changes={files} />
      </p>
      {files.map((file) => (
        <FileDiffView key={file.path} file={file} narrow={isPhone} />
      ))}
    </div>
  );
}
