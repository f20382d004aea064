import { useEffect, useEffectEvent, type RefObject } from "react";
import { readAppMessage, type AppMessage } from "./appMessage";

/** Hears the page in `frame`, and only while that page is at `origin`. */
export function useAppMessages(
  frame: RefObject<HTMLIFrameElement | null>,
  origin: string,
  onMessage: (message: AppMessage) => void,
) {
  const receive = useEffectEvent((event: MessageEvent<unknown>) => {
    if (event.origin !== origin || !event.source || event.source !== frame.current?.contentWindow) return;
    const message = readAppMessage(event.data);
    if (message) onMessage(message);
  });
  useEffect(() => {
    const mounted = new AbortController();
    addEventListener("message", (event) => receive(event), { signal: mounted.signal });
    return () => mounted.abort();
  }, []);
}
