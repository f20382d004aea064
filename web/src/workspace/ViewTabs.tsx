import { clsx } from "clsx";
import { AppWindow, Code, Database, FileDiff, ListTree, MessageCircle } from "lucide-react";
import { Link } from "wouter";
import { placeHref, type View } from "./place";
import { useIsAtLeast } from "./roles";

const TABS = [
  { view: "chat", label: "Chat", icon: MessageCircle },
  { view: "preview", label: "Preview", icon: AppWindow },
  { view: "data", label: "Data", icon: Database },
  { view: "code", label: "Code", icon: Code },
  { view: "diffs", label: "Diffs", icon: FileDiff },
  { view: "inspector", label: "Inspector", icon: ListTree },
] as const;

/** At the bottom of a phone the chat is a view like the others. Elsewhere it sits beside them. */
export function ViewTabs({ current, atBottom }: { current: View; atBottom?: boolean }) {
  const mayEdit = useIsAtLeast("editor");
  const isShown = (view: View) => (atBottom || view !== "chat") && (mayEdit || view !== "data");
  return (
    <nav
      aria-label="Views"
      className={clsx("flex", atBottom ? "border-t bg-card" : "gap-0.5 rounded-[0.625rem] bg-hover p-0.5")}
    >
      {TABS.filter(({ view }) => isShown(view)).map(({ view, label, icon: Icon }) => (
        <Link
          key={view}
          href={placeHref({ view })}
          aria-current={view === current ? "page" : undefined}
          className={clsx(
            "flex items-center justify-center font-medium",
            atBottom
              ? "h-13 flex-auto flex-col gap-0.5 text-xs -outline-offset-2"
              : "h-7 gap-1.5 rounded-lg px-3 text-small",
            view !== current && "text-muted hover:text-ink",
            view === current &&
              (atBottom ? "text-shade shadow-[inset_0_2px_0_var(--color-sun)]" : "bg-card shadow-rest"),
          )}
        >
          <Icon />
          <span className={clsx(!atBottom && "max-lg:sr-only")}>{label}</span>
        </Link>
      ))}
    </nav>
  );
}
