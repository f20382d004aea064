import { messageKey, type Item } from "@/log/items";
import type { Seam } from "@/log/seam";
import type { OutgoingMessage } from "../store";

export type Row = Item | { kind: "seam"; key: string; seam: Seam };

/** The transcript's items, with the seam among them and unsent messages after. Nothing is copied or written. */
export function rowAt(
  index: number,
  items: readonly Item[],
  seam: Seam | null,
  outgoing: readonly OutgoingMessage[],
): Row | undefined {
  if (index === seam?.index) return { kind: "seam", key: `seam:${seam.seen}`, seam };
  const itemIndex = seam && index > seam.index ? index - 1 : index;
  if (itemIndex < items.length) return items[itemIndex];

  const message = outgoing[itemIndex - items.length];
  if (!message) return undefined;
  const { requestKey, text, attachments } = message;
  return { kind: "user", key: messageKey(requestKey), seq: 0, text, attachments, state: "sending" };
}
