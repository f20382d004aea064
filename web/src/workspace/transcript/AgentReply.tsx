import { Lightbulb, Unplug } from "lucide-react";
import type { ItemOf, ReplyItem } from "@/log/items";
import { withoutMilestoneBlock } from "@/log/milestoneBlock";
import { Markdown } from "@/ui/Markdown";
import { ScriptedBadge } from "../jobs/ScriptedBadge";
import { RowDisclosure } from "./RowDisclosure";

// The demo labels its own text, for clients that have no badge.
const SCRIPTED_LABEL = /^\[Scripted\] /;

export function AgentReply({ item }: { item: ItemOf<"reply"> }) {
  const { thinking, scripted, state } = item;
  const said = item.showsBlock ? item.text : withoutMilestoneBlock(item.text, { streaming: state === "streaming" });
  const text = scripted ? said.replace(SCRIPTED_LABEL, "") : said;
  const setback = describeSetback(item);
  if (!text && !thinking && !setback) return null;
  return (
    <article aria-label="Agent" aria-busy={state === "streaming"} className="flow-root space-y-1 py-2">
      {scripted && (
        <div className="float-left mr-2 mb-0 flex">
          <ScriptedBadge />
        </div>
      )}
      {thinking && (
        <RowDisclosure
          id={item.key}
          summary={
            <>
              <Lightbulb />
              {state === "streaming" && !text ? "Thinking…" : "Thinking"}
            </>
          }
        >
          <div className="border-l-2 pl-3 text-muted *:text-small">
            <Markdown text={thinking} />
          </div>
        </RowDisclosure>
      )}
      {text && (
        <div className={setback ? "text-muted" : undefined}>
          <Markdown text={text} />
        </div>
      )}
      {setback && (
        <p className="flex gap-2 text-small wrap-anywhere text-warn">
          <Unplug className="mt-0.5" />
          {setback}
        </p>
      )}
    </article>
  );
}

function describeSetback({ state, error, text }: ReplyItem): string | null {
  if (state === "lost") return "Broken off: this reply was lost when Siesta was interrupted.";
  if (state !== "broken") return null;
  if (error?.kind === "cancelled") return "Broken off: you stopped it.";
  if (!error) return text ? "Broken off." : null;
  return `${text ? "Broken off." : "The model call failed."} ${error.message}`;
}
