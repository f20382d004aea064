import { useDocumentVisibility, useMediaQuery } from "@mantine/hooks";
import { useEffect, useRef, useState } from "react";
import { Group, Panel, Separator } from "react-resizable-panels";
import type { Project } from "@/api/generated";
import { isVisible } from "@/lib/visibility";
import { useOpenSession } from "./actions";
import { Chat } from "./chat/Chat";
import { usePlace } from "./place";
import { Stage } from "./Stage";
import { useWorkspace } from "./store";
import { TopBar } from "./TopBar";
import { ViewTabs } from "./ViewTabs";

export function Workspace({ project }: { project: Project }) {
  useOpenOnFirstSight();
  const wide = useMediaQuery("(min-width: 48rem)", true, { getInitialValueInEffect: false });
  return (
    <div className="flex h-full flex-col overflow-hidden">
      {wide ? <SideBySide project={project} /> : <OneAtATime project={project} />}
    </div>
  );
}

function SideBySide({ project }: { project: Project }) {
  const [chatShown, setChatShown] = useState(true);
  const { view } = usePlace();
  const composerWanted = useWorkspace((state) => state.composerWanted);
  if (composerWanted && !chatShown) setChatShown(true);
  const staged = view === "chat" ? "preview" : view;
  return (
    <>
      <TopBar project={project} chatShown={chatShown} onToggleChat={() => setChatShown(!chatShown)}>
        <ViewTabs current={staged} />
      </TopBar>
      <main className="min-h-0 flex-1">
        <Group>
          {chatShown && (
            <>
              <Panel id="chat" defaultSize={460} minSize={340} maxSize="65%" groupResizeBehavior="preserve-pixel-size">
                <Chat />
              </Panel>
              <Separator
                aria-label="Width of the chat"
                className="mb-3 w-0.5 rounded-full outline-0 hover:bg-edge focus-visible:bg-shade"
              />
            </>
          )}
          <Panel id="stage">
            <div className={`h-full pr-3 pb-3 ${chatShown ? "" : "pl-3"}`}>
              <Stage view={staged} />
            </div>
          </Panel>
        </Group>
      </main>
    </>
  );
}

function OneAtATime({ project }: { project: Project }) {
  const { view } = usePlace();
  return (
    <>
      <TopBar project={project} chatShown={view === "chat"} />
      <main className="min-h-0 flex-1">
        {view === "chat" && <Chat />}
        <Stage view={view} />
      </main>
      <ViewTabs current={view} atBottom />
    </>
  );
}

/** Opening continues a paused job, which may cost money. A tab restored in the background must not do that. */
function useOpenOnFirstSight() {
  const { mutate: open } = useOpenSession();
  const visibility = useDocumentVisibility();
  const opened = useRef(false);
  useEffect(() => {
    if (opened.current || visibility !== "visible" || !isVisible()) return;
    opened.current = true;
    open();
  }, [visibility, open]);
}
