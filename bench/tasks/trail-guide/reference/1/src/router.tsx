import { type ComponentProps, useSyncExternalStore } from "react";

function subscribe(notify: () => void) {
  addEventListener("popstate", notify);
  return () => removeEventListener("popstate", notify);
}

export function useAddress(): URL {
  return new URL(useSyncExternalStore(subscribe, () => location.href));
}

export function navigate(to: string, how: "pushState" | "replaceState" = "pushState") {
  history[how](null, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

export function Link({ href, ...props }: ComponentProps<"a"> & { href: string }) {
  return (
    <a
      href={href}
      {...props}
      onClick={(event) => {
        if (event.ctrlKey || event.metaKey || event.shiftKey) return;
        event.preventDefault();
        navigate(href);
      }}
    />
  );
}
