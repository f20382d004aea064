import { clsx } from "clsx";
import type { UserItem } from "@/log/items";

export function UserMessage({ item: { text, state } }: { item: UserItem }) {
  return (
    <article aria-label="You" aria-busy={state === "sending"} className="flex flex-col items-end gap-1 py-3 pl-8">
      <p
        className={clsx(
          "max-w-full rounded-2xl rounded-br-md border px-3.5 py-2 text-prose wrap-anywhere whitespace-pre-wrap",
          state === "sent" ? "border-transparent bg-shade-wash" : "border-dashed border-edge text-muted",
        )}
      >
        {text}
      </p>
      {state === "cancelled" && <p className="text-xs text-muted">Cancelled before it started</p>}
    </article>
  );
}
