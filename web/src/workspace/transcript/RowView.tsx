import { memo } from "react";
import { AgentReply } from "./AgentReply";
import { Approval } from "./Approval";
import { BranchPoint, Compaction, Memory, Policy } from "./Context";
import { Ending } from "./Ending";
import { Failure } from "./Failure";
import { PartHeading, PlanCard, PlanChange, PlanEnding } from "./Milestones";
import { Commit, LateShelf, Notice, Pause, Unshelved } from "./Notices";
import { EnvChange, Published, Push, Unpublished } from "./Outside";
import { Plan } from "./Plan";
import { Review } from "./Review";
import type { Row } from "./rows";
import { SeamView } from "./SeamView";
import { CommandChanges, ToolCall } from "./ToolCall";
import { Acceptance, OwnerChange, OwnerRequest, UserMessage } from "./UserMessage";
import { Repair, Verification } from "./Verifier";

export const RowView = memo(function RowView({ row }: { row: Row | undefined }) {
  switch (row?.kind) {
    case "user":
      return <UserMessage item={row} />;
    case "change":
      return <OwnerChange item={row} />;
    case "approval":
      return <Approval item={row} />;
    case "plan":
      return <Plan item={row} />;
    case "milestones":
      return <PlanCard item={row} />;
    case "part":
      return <PartHeading item={row} />;
    case "planChange":
      return <PlanChange item={row} />;
    case "planEnding":
      return <PlanEnding item={row} />;
    case "request":
      return <OwnerRequest item={row} />;
    case "acceptance":
      return <Acceptance item={row} />;
    case "review":
      return <Review item={row} />;
    case "unshelved":
      return <Unshelved />;
    case "compaction":
      return <Compaction item={row} />;
    case "memory":
      return <Memory item={row} />;
    case "policy":
      return <Policy item={row} />;
    case "branch":
      return <BranchPoint item={row} />;
    case "published":
      return <Published item={row} />;
    case "unpublished":
      return <Unpublished />;
    case "push":
      return <Push item={row} />;
    case "env":
      return <EnvChange item={row} />;
    case "reply":
      return <AgentReply item={row} />;
    case "tool":
      return <ToolCall item={row} />;
    case "changes":
      return <CommandChanges item={row} />;
    case "commit":
      return <Commit item={row} />;
    case "verification":
      return <Verification item={row} />;
    case "repair":
      return <Repair item={row} />;
    case "failure":
      return <Failure item={row} />;
    case "shelf":
      return <LateShelf item={row} />;
    case "pause":
      return <Pause item={row} />;
    case "notice":
      return <Notice item={row} />;
    case "ending":
      return <Ending job={row.job} />;
    case "seam":
      return <SeamView seam={row.seam} />;
    case undefined:
      return null;
  }
});
