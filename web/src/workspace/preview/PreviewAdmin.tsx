import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { ShieldCheck } from "lucide-react";
import { hasStatus } from "@/api/http";
import { api } from "@/api/routes";
import type { Preview } from "@/log/preview";
import { Button } from "@/ui/Button";
import { useLatestCommit } from "../session";
import { useSessionId } from "../store";
import { useBecomeAdmin } from "../useBecomeAdmin";
import { onlyFor } from "../roles";

/** Shows nothing for an app that has no admins. */
export const PreviewAdmin = onlyFor("editor", function PreviewAdmin({ preview }: { preview: Preview }) {
  const sessionId = useSessionId();
  const commit = useLatestCommit();
  const becomeAdmin = useBecomeAdmin({ side: "preview", sessionId });
  const { data: hasAdminLink } = useQuery({
    // Any commit can add sign-in to the app, or take it out.
    queryKey: ["has admin link", sessionId, preview.seq, commit],
    queryFn: () =>
      api.adminLink({ side: "preview", sessionId }).then(
        () => true,
        (error: unknown) => (hasStatus(error, 404) ? false : Promise.reject(error)),
      ),
    staleTime: ({ state }) => (state.data ? Infinity : 0),
    placeholderData: keepPreviousData,
  });
  if (!hasAdminLink) return null;

  return (
    <Button
      look="quiet"
      icon={ShieldCheck}
      title="Become an admin of the preview, in a new tab"
      busy={becomeAdmin.isPending}
      onClick={becomeAdmin.open}
    >
      <span className="@max-xl:sr-only">Become admin</span>
    </Button>
  );
});
