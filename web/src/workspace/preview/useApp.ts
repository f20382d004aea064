import { useWindowEvent } from "@mantine/hooks";
import { useRef, useState } from "react";
import { toast } from "sonner";
import { useLocation } from "wouter";
import type { Reference } from "@/api/generated";
import { routeOf, type Preview } from "@/log/preview";
import { attach, MOST_REFERENCES, useAttached } from "../chat/attached";
import { placeHref } from "../place";
import { useSessionId, useWorkspaceStore } from "../store";
import { useAppErrors } from "./useAppErrors";
import { useAppMessages } from "./useAppMessages";

/** What the app says of itself. It can change what is shown and add to a draft, but nothing here sends a message. */
export function useApp(preview: Preview) {
  const store = useWorkspaceStore();
  const sessionId = useSessionId();
  const [, navigate] = useLocation();
  const { references } = useAttached(sessionId);
  const frame = useRef<HTMLIFrameElement>(null);
  const { origin } = new URL(preview.url);
  const errors = useAppErrors();
  const [route, setRoute] = useState("/");
  const [ready, setReady] = useState(false);
  const [picking, setPicking] = useState(false);
  // State changes only with the next render, by when a burst of picks would all have been taken.
  const awaitsPick = useRef(false);

  function pick(on: boolean) {
    awaitsPick.current = on;
    setPicking(on);
    frame.current?.contentWindow?.postMessage({ siesta: "pick", on }, origin);
  }

  function takePick(reference: Reference) {
    pick(false);
    attach(sessionId, { references: [reference] });
    store.setState({ composerWanted: true });
    navigate(placeHref({ view: "chat" }));
  }

  function togglePicking() {
    if (!picking && references.length >= MOST_REFERENCES)
      return void toast.error(`A message can point at up to ${MOST_REFERENCES} things.`);
    pick(!picking);
  }

  useAppMessages(frame, origin, (message) => {
    switch (message.type) {
      case "ready":
        setReady(true);
        errors.clear();
        return pick(awaitsPick.current);
      case "route":
        return setRoute((known) => routeOf(preview, message.path) ?? known);
      case "picked":
        return awaitsPick.current && takePick(message.reference);
      case "pick-ended":
        return awaitsPick.current && pick(false);
      case "error":
        return errors.add(message.reference);
      case "updated":
        return errors.clear();
    }
  });

  useWindowEvent("keydown", ({ key }) => key === "Escape" && awaitsPick.current && pick(false));

  return { frame, route, setRoute, ready, picking, togglePicking, errors };
}
