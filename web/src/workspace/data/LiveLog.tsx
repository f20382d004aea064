import { useQuery } from "@tanstack/react-query";
import { Wrench } from "lucide-react";
import stripAnsi from "strip-ansi";
import type { LiveLogEntry } from "@/api/generated";
import { formatExactMoment, showInvisibles } from "@/lib/format";
import { Button } from "@/ui/Button";
import { Disclosure } from "@/ui/Disclosure";
import { FormError } from "@/ui/Field";
import { Placeholder, Unloaded } from "@/ui/Placeholder";
import { useSend } from "../actions";
import { referenceText } from "../preview/appMessage";
import { useProjectId, useWorkspace, type WorkspaceState } from "../store";
import { liveLogQuery } from "./queries";

const ASK = "Fix this error, which came up in the live app.";

export function LiveLog() {
  const query = useQuery(liveLogQuery(useProjectId()));
  const send = useSend();
  if (!query.data) return <Unloaded query={query} />;
  if (query.data.length === 0 && !query.error)
    return <Placeholder title="Nothing in the log" text="What the published app’s server prints appears here." />;

  const fix = (text: string) =>
    send(ASK, {}, { images: [], references: [{ kind: "error", text, path: null, line: null }] });
  return (
    <div className="flex h-full flex-col">
      <div className="shrink-0 space-y-2 border-b px-4 py-2 text-small">
        <p>
          Fix gives the model that error’s text, as you see it here, including anything of a visitor’s in it. The live
          app changes only when you publish again.
        </p>
        <FormError message={query.error?.message} />
      </div>
      {/* Reversed, so that it keeps its last line in view, as a terminal does. */}
      <section
        tabIndex={0}
        aria-label="Live log"
        className="flex min-h-0 flex-1 flex-col-reverse overflow-y-auto -outline-offset-2"
      >
        <ol className="mb-auto divide-y">
          {query.data.map((entry) =>
            entry.isError ? (
              <ErrorEntry key={entry.id} entry={entry} onFix={fix} />
            ) : (
              <Entry key={entry.id} entry={entry} />
            ),
          )}
        </ol>
      </section>
    </div>
  );
}

const plain = (text: string) => stripAnsi(text).replaceAll("\0", "").trim();

const Text = ({ children }: { children: string }) => (
  <pre className="min-w-0 text-xs/5 wrap-anywhere whitespace-pre-wrap">{showInvisibles(children)}</pre>
);

const Time = ({ at }: { at: string }) => (
  <time dateTime={at} className="shrink-0 text-xs/5 text-muted tabular-nums">
    {formatExactMoment(at)}
  </time>
);

function Entry({ entry }: { entry: LiveLogEntry }) {
  return (
    <li className="gap-3 px-4 py-1 @xl:flex">
      <Time at={entry.at} />
      <Text>{plain(entry.text)}</Text>
    </li>
  );
}

/** By its text, so that an error which repeats is not paid for twice while the first fix is underway. */
function isBeingFixed({ log, outbox }: WorkspaceState, text: string): boolean {
  const asked = [...outbox, ...log.jobs.unfinished()];
  return asked.some(({ attachments }) => attachments.references.some((reference) => reference.text === text));
}

function ErrorEntry({ entry, onFix }: { entry: LiveLogEntry; onFix: (text: string) => void }) {
  const whole = plain(entry.text);
  const given = referenceText(whole);
  const rest = whole.slice(given.length);
  const isAsked = useWorkspace((state) => isBeingFixed(state, given));
  return (
    <li className="space-y-1 bg-bad-wash py-2 pr-2 pl-4">
      <div className="flex items-center gap-3">
        <Time at={entry.at} />
        <span className="mr-auto text-small font-semibold text-bad">Error</span>
        {/* It stays enabled, so that it keeps the focus. */}
        {given && (
          <Button
            icon={Wrench}
            aria-disabled={isAsked}
            className="aria-disabled:opacity-45"
            onClick={() => !isAsked && onFix(given)}
          >
            {isAsked ? "Sent to the chat" : "Fix"}
          </Button>
        )}
      </div>
      <Text>{given}</Text>
      {rest && (
        <Disclosure summary="The rest, which the model is not given">
          <Text>{rest}</Text>
        </Disclosure>
      )}
    </li>
  );
}
