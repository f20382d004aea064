import { useQuery } from "@tanstack/react-query";
import { ShieldAlert, ShieldCheck } from "lucide-react";
import { useMemo, useState } from "react";
import type { EffectId } from "@/api/generated";
import { sentRequestQuery } from "@/api/queries";
import type { Step } from "@/log/timeline";
import { Badge } from "@/ui/Badge";
import { Button } from "@/ui/Button";
import { Dialog } from "@/ui/Dialog";
import { Unloaded } from "@/ui/Placeholder";
import { Source } from "../code/Source";
import { useSessionId } from "../store";

const LABELS = { request: "Request", exact: "Exact bytes", events: "Events" };
const indent = (value: unknown) => JSON.stringify(value, null, 2);

export function StepDialog({ step: { event, outcome }, onClose }: { step: Step; onClose: () => void }) {
  const callId = event.type === "model.call" ? event.payload.callId : null;
  const [shown, setShown] = useState<keyof typeof LABELS>("request");
  const logged = `Event ${event.seq}, logged ${new Date(event.createdAt).toLocaleString()}.`;
  return (
    <Dialog shape="wide" title={event.type} description={logged} onClose={onClose}>
      {callId && (
        <div className="mb-3 flex gap-1">
          {(["request", "exact", "events"] as const).map((name) => (
            <Button key={name} look="quiet" aria-pressed={name === shown} onClick={() => setShown(name)}>
              {LABELS[name]}
            </Button>
          ))}
        </div>
      )}
      {callId && shown !== "events" ? (
        <SentRequest callId={callId} exact={shown === "exact"} />
      ) : (
        <Json label="Events" text={indent(outcome ? [event, outcome] : event)} />
      )}
    </Dialog>
  );
}

function SentRequest({ callId, exact }: { callId: EffectId; exact: boolean }) {
  const sent = useQuery(sentRequestQuery(useSessionId(), callId));
  const body = sent.data?.body ?? "";
  const text = useMemo(() => (exact || !body ? body : indent(JSON.parse(body))), [body, exact]);
  if (!sent.data) return <Unloaded query={sent} />;

  const { matches, requestHash } = sent.data;
  return (
    <>
      <Json label="What the model was sent" text={text} />
      <p className="mt-3 flex items-center gap-2 text-xs text-muted">
        <Badge tone={matches ? "good" : "bad"}>
          {matches ? <ShieldCheck /> : <ShieldAlert />}
          {matches ? "Matches the recorded hash" : "Does not match the recorded hash"}
        </Badge>
        <code className="truncate">{requestHash}</code>
      </p>
    </>
  );
}

function Json({ label, text }: { label: string; text: string }) {
  return (
    <div className="h-[58dvh] overflow-hidden rounded-xl border">
      <Source path="shown.json" label={label} text={text} wrap />
    </div>
  );
}
