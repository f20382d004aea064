import { useMutation } from "@tanstack/react-query";
import { toast } from "sonner";
import { api, type DataSource } from "@/api/routes";

/** Opens a one-time link, which makes whoever opens it an admin of the app, in a new tab. */
export function useBecomeAdmin(source: DataSource) {
  const { mutate, isPending } = useMutation({
    async mutationFn(tab: Window) {
      const { url } = await api.adminLink(source);
      // A blank tab has Siesta's origin, so it must be sent nowhere but to a web page.
      if (!/^https?:\/\//.test(url)) throw new Error("The app’s admin link is not a web address.");
      tab.location.replace(url);
    },
    onError: (_error, tab) => tab.close(),
  });

  function open() {
    // A browser allows a new tab only during the click, which is before the link is known.
    const tab = window.open();
    if (!tab) return void toast.error("Your browser blocked the new tab. Allow pop-ups for Siesta, then try again.");
    // The app is untrusted, and could otherwise send this page elsewhere.
    tab.opener = null;
    mutate(tab);
  }

  return { open, isPending };
}
