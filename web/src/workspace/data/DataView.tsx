import { clsx } from "clsx";
import { FlaskConical, Globe } from "lucide-react";
import { Link } from "wouter";
import { placeHref, usePlace, type Pane, type Side } from "../place";
import { useRunningPreview } from "../session";
import { useProjectId, useSessionId } from "../store";
import { Backups } from "./Backups";
import { LiveLog } from "./LiveLog";
import { Outbox } from "./Outbox";
import { Tables } from "./Tables";
import { WithLiveApp } from "./WithLiveApp";
import { Only } from "../roles";

const SIDES = {
  preview: {
    label: "Preview data",
    icon: FlaskConical,
    meaning: "From your own and the agent’s trials. The published app does not use it.",
    panes: ["tables", "outbox"],
  },
  live: {
    label: "Live data",
    icon: Globe,
    meaning: "The real data of the published app and its visitors.",
    panes: ["tables", "log", "backups"],
  },
} as const;

const PANE_LABELS: Record<Pane, string> = {
  tables: "Tables",
  outbox: "Outbox",
  log: "Log",
  backups: "Go back in time",
};

export default function DataView() {
  const place = usePlace();
  // The preview's comes first, because looking at the live tables wakes the app.
  const side = place.side ?? "preview";
  const { label, meaning, panes } = SIDES[side];
  const pane = panes.find((each) => each === place.pane) ?? "tables";

  return (
    <section aria-label={label} className="@container flex h-full flex-col">
      <div
        className={clsx(
          "flex min-h-12 shrink-0 flex-wrap items-center gap-x-3 gap-y-1 border-b p-2",
          side === "live" && "bg-warn-wash",
        )}
      >
        <nav aria-label="Whose data" className="flex gap-0.5 rounded-[0.625rem] bg-hover p-0.5">
          <SideLink side="preview" current={side} />
          <Only atLeast="owner">
            <SideLink side="live" current={side} />
          </Only>
        </nav>
        <p className={clsx("px-1 text-small", side === "live" ? "font-medium text-warn" : "text-muted")}>{meaning}</p>
      </div>
      <nav aria-label={`Parts of the ${side} data`} className="flex shrink-0 border-b px-2">
        {panes.map((each) => (
          <Link
            key={each}
            href={placeHref({ view: "data", side, pane: each })}
            aria-current={each === pane ? "page" : undefined}
            className={clsx(
              "flex h-10 items-center px-3 text-small font-medium -outline-offset-2",
              each === pane ? "shadow-[inset_0_-2px_0_var(--color-sun)]" : "text-muted hover:text-ink",
            )}
          >
            {PANE_LABELS[each]}
          </Link>
        ))}
      </nav>
      <div className="min-h-0 flex-1">{side === "live" ? <LivePane pane={pane} /> : <PreviewPane pane={pane} />}</div>
    </section>
  );
}

function SideLink({ side, current }: { side: Side; current: Side }) {
  const { label, icon: Icon } = SIDES[side];
  return (
    <Link
      href={placeHref({ view: "data", side })}
      aria-current={side === current ? "true" : undefined}
      className={clsx(
        "flex h-7 items-center gap-1.5 rounded-lg px-3 text-small font-medium",
        side === current && "bg-shade text-on-shade",
      )}
    >
      <Icon />
      {label}
    </Link>
  );
}

function PreviewPane({ pane }: { pane: Pane }) {
  const sessionId = useSessionId();
  // A preview that starts or stops changes what can be read, so the pane then begins again.
  const key = useRunningPreview()?.seq;
  return pane === "outbox" ? <Outbox key={key} /> : <Tables key={key} source={{ side: "preview", sessionId }} />;
}

function LivePane({ pane }: { pane: Pane }) {
  const projectId = useProjectId();
  // A first release that does not start leaves a log, and no live app.
  if (pane === "log") return <LiveLog />;
  return (
    <WithLiveApp>
      {(app) => (pane === "backups" ? <Backups app={app} /> : <Tables source={{ side: "live", projectId }} />)}
    </WithLiveApp>
  );
}
