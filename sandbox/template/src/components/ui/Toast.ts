import { cn } from "../../lib/cn";

const VISIBLE_MS = { status: 5_000, alert: 10_000 };
/** A screen reader announces only what is added to a region that it already knows of. */
const ANNOUNCE_DELAY_MS = 50;
const MAX_TOASTS = 3;

let region: HTMLElement | undefined;

/** Shows a short message for a few seconds. It needs nothing to be mounted. */
export function toast(message: string): void {
  show(message, "status");
}

toast.error = (message: string): void => show(message, "alert");

function show(message: string, kind: keyof typeof VISIBLE_MS): void {
  const list = raiseRegion();
  const item = document.createElement("p");
  item.textContent = message;
  item.className = cn(
    "max-w-sm rounded-lg px-4 py-3 text-sm font-medium wrap-anywhere shadow-lg transition starting:translate-y-2 starting:opacity-0",
    kind === "alert" ? "bg-destructive text-destructive-foreground" : "bg-foreground text-background",
  );
  if (kind === "alert") item.setAttribute("role", "alert");

  setTimeout(() => {
    for (const other of [...list.children]) {
      if (other.textContent === message) other.remove();
    }
    if (list.childElementCount >= MAX_TOASTS) list.firstElementChild?.remove();
    list.append(item);
  }, ANNOUNCE_DELAY_MS);
  setTimeout(() => item.remove(), VISIBLE_MS[kind]);
}

function raiseRegion(): HTMLElement {
  if (!region?.isConnected) {
    region = document.createElement("div");
    region.popover = "manual";
    region.setAttribute("aria-live", "polite");
    region.className =
      "pointer-events-none fixed inset-x-0 top-auto bottom-0 grid w-full justify-items-center gap-2 overflow-visible bg-transparent p-4";
    document.body.append(region);
  }
  // Only the popover that was shown last is drawn above an open dialog. A test's DOM has no popovers.
  region.togglePopover?.(false);
  region.togglePopover?.(true);
  return region;
}
