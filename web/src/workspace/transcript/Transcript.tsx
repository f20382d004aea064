import { ArrowDown } from "lucide-react";
import { useCallback, useLayoutEffect } from "react";
import { Button } from "@/ui/Button";
import { Placeholder } from "@/ui/Placeholder";
import { hasOpenJob, useWorkspace, useWorkspaceStore, type OutgoingMessage } from "../store";
import { Activity } from "./Activity";
import { rowAt } from "./rows";
import { RowView } from "./RowView";
import { FOOTER_HEIGHT_PX, useRowList } from "./useRowList";

const NO_MESSAGES: readonly OutgoingMessage[] = [];
const FAR_FROM_END_PX = 160;

export function Transcript() {
  const store = useWorkspaceStore();
  const { log, seam, seamIsNew } = useWorkspace((state) => state);
  const outgoing = useWorkspace((state) => (hasOpenJob(state) ? NO_MESSAGES : state.outbox));
  const { items } = log.transcript;
  const count = items.length + (seam ? 1 : 0) + outgoing.length;

  const keyAt = useCallback(
    (index: number) => rowAt(index, items, seam, outgoing)?.key ?? index,
    [items, seam, outgoing],
  );
  const { scroller, list, height, distanceFromEnd, showEnd, showRow } = useRowList(count, keyAt);

  useLayoutEffect(() => {
    if (!seam || !seamIsNew) return;
    showRow(seam.index);
    store.setState({ seamIsNew: false });
  }, [showRow, seam, seamIsNew, store]);

  useLayoutEffect(() => {
    if (outgoing.length > 0) showEnd();
  }, [showEnd, outgoing]);

  return (
    <>
      {/* The job strip speaks for the log. Announcing it would read out every row that scrolls into view. */}
      <div
        ref={scroller}
        role="log"
        aria-label="Transcript"
        aria-live="off"
        tabIndex={0}
        className="h-full overflow-y-auto -outline-offset-2 contain-strict [overflow-anchor:none]"
      >
        {count === 0 && <Placeholder title="A blank page" text="Say what you’d like to build, in a sentence or two." />}
        <div hidden={count === 0} className="relative overflow-clip" style={{ height }}>
          {list.getVirtualItems().map(({ key, index, start }) => (
            <div
              key={key}
              ref={list.measureElement}
              data-index={index}
              className="absolute inset-x-0 px-4"
              style={{ top: start }}
            >
              <RowView row={rowAt(index, items, seam, outgoing)} />
            </div>
          ))}
          <div className="absolute inset-x-0 bottom-0 px-4" style={{ height: FOOTER_HEIGHT_PX }}>
            <Activity />
          </div>
        </div>
      </div>
      <div className="pointer-events-none absolute inset-x-0.5 top-0 h-3 bg-linear-to-b from-wall" />
      <div className="pointer-events-none absolute inset-x-0.5 bottom-0 h-3 bg-linear-to-t from-wall" />
      {distanceFromEnd > FAR_FROM_END_PX && (
        <Button icon={ArrowDown} onClick={showEnd} className="absolute right-4 bottom-3 rounded-full! shadow-lift!">
          Latest
        </Button>
      )}
    </>
  );
}
