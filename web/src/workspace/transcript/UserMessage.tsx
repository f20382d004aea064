import { clsx } from "clsx";
import {
  ArchiveRestore,
  ClipboardCheck,
  FolderInput,
  GitBranch,
  GitMerge,
  Globe,
  Pencil,
  Play,
  ScanEye,
  ShieldCheck,
  type LucideIcon,
} from "lucide-react";
import type { Author, Payer, Seq } from "@/api/generated";
import type { Attachments } from "@/log/attachments";
import type { ItemOf, UserItem } from "@/log/items";
import { titleOf } from "@/log/job";
import { modeLabel } from "@/project/modes";
import { IconButton } from "@/ui/Button";
import { AttachmentList } from "../chat/AttachmentList";
import { useBranch } from "../history";
import { Only, useIsMine } from "../roles";
import { useProject } from "../session";
import { nameOf } from "@/project/roles";

const BUBBLE = "min-w-0 rounded-2xl rounded-br-md border px-3.5 py-2 text-prose wrap-anywhere whitespace-pre-wrap";
const [LOGGED, NOT_RUN] = ["border-transparent bg-shade-wash", "border-dashed border-edge text-muted"];
const CANCELLED = "Cancelled before it started";

function captionOf({ state, mode, toPlan }: UserItem): string | null {
  if (state === "cancelled") return CANCELLED;
  if (state === "steered")
    return toPlan ? "Sent to the plan, for all that it has left to do" : "Sent to the running job";
  return mode && mode !== "auto" ? `${modeLabel(mode)} mode` : null;
}

/** It is `null` for the reader's own message. */
function useOtherAuthor(author: Author | null | undefined): string | null {
  const project = useProject();
  return useIsMine(author) || !project ? null : nameOf(author ? author.email : project.ownerEmail);
}

const PAID_WITH: Record<Payer, string> = {
  user: "paid with their own key",
  operator: "paid by the operator, on their account",
};

export function UserMessage({ item }: { item: UserItem }) {
  const { text, attachments, state, boundary } = item;
  const other = useOtherAuthor(item.author);
  const name = state === "sending" ? null : other;
  const caption = captionOf(item);
  return (
    <article
      aria-label={name ?? "You"}
      aria-busy={state === "sending"}
      className="group flex flex-col items-end gap-1 py-3"
    >
      {name && (
        <p className="text-xs wrap-anywhere text-muted">
          {name}
          {item.payer && state === "sent" && `, ${PAID_WITH[item.payer]}`}
        </p>
      )}
      {attachments && <AttachmentList attachments={attachments} className="max-w-full justify-end pl-9" />}
      <div className={clsx("flex max-w-full items-end gap-1", !boundary && "pl-9")}>
        {boundary && (
          <Only atLeast="editor">
            <BranchBefore seq={boundary} text={text} attachments={attachments} />
          </Only>
        )}
        <p className={clsx(BUBBLE, state === "sent" || state === "steered" ? LOGGED : NOT_RUN)}>{text}</p>
      </div>
      {caption && <p className="text-xs text-muted">{caption}</p>}
    </article>
  );
}

function BranchBefore({ seq, text, attachments }: { seq: Seq; text: string; attachments?: Attachments }) {
  const branch = useBranch();
  return (
    <IconButton
      label="Branch from this message"
      icon={GitBranch}
      busy={branch.isPending}
      onClick={() => branch.mutate({ seq, draft: text, attachments })}
      className="mb-1 group-hover:opacity-100 focus-visible:opacity-100 pointer-fine:opacity-0"
    />
  );
}

const CHANGE_ICONS = {
  restore: ArchiveRestore,
  edit: Pencil,
  publish: Globe,
  import: FolderInput,
  check: ShieldCheck,
  pull: GitMerge,
  other: Pencil,
};

export function OwnerChange({ item: { change, cancelled } }: { item: ItemOf<"change"> }) {
  const icon = CHANGE_ICONS[change.kind] ?? CHANGE_ICONS.other;
  return <Deed icon={icon} words={change.objective} author={change.author} cancelled={cancelled} />;
}

const REQUESTS = {
  continue: { icon: Play, words: "Continue" },
  review: { icon: ScanEye, words: "Take a second look" },
};

export function OwnerRequest({ item: { request, author, cancelled } }: { item: ItemOf<"request"> }) {
  return <Deed {...REQUESTS[request]} author={author} cancelled={cancelled} />;
}

export function Acceptance({ item: { job, cancelled } }: { item: ItemOf<"acceptance"> }) {
  const caption = `${modeLabel(job.mode)} mode`;
  return (
    <Deed icon={ClipboardCheck} words={titleOf(job)} author={job.author} cancelled={cancelled} caption={caption} />
  );
}

interface DeedProps {
  icon: LucideIcon;
  words: string;
  author: Author | null | undefined;
  cancelled: boolean;
  caption?: string;
}

/** Something that a person did, not said. */
function Deed({ icon: Icon, words, author, cancelled, caption }: DeedProps) {
  const name = useOtherAuthor(author);
  return (
    <article
      aria-label={name ? `A change by ${name}` : "Your change"}
      className="flex flex-col items-end gap-1 py-3 pl-9"
    >
      {name && <p className="text-xs wrap-anywhere text-muted">{name}</p>}
      <p className={clsx(BUBBLE, "flex max-w-full items-center gap-2", cancelled ? NOT_RUN : LOGGED)}>
        <Icon className="text-muted" />
        <span className="line-clamp-4">{words}</span>
      </p>
      {(cancelled || caption) && <p className="text-xs text-muted">{cancelled ? CANCELLED : caption}</p>}
    </article>
  );
}
