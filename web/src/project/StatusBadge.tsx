import { clsx } from "clsx";
import { Badge, TONE_TEXT } from "@/ui/Badge";
import type { Status } from "./status";

export function StatusIcon({ status: { icon: Icon, tone, active } }: { status: Status }) {
  return <Icon className={clsx(TONE_TEXT[tone], active && "animate-spin [animation-duration:5s]")} />;
}

export function StatusBadge({ status }: { status: Status }) {
  return (
    <Badge tone={status.tone}>
      <StatusIcon status={status} />
      {status.label}
    </Badge>
  );
}
