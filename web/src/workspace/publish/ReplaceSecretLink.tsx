import { refreshSite } from "@/api/queries";
import { api } from "@/api/routes";
import { ReplaceAddress } from "../ReplaceAddress";
import { useProjectId } from "../store";

export function ReplaceSecretLink({ what }: { what: "address" | "secret link" }) {
  const projectId = useProjectId();
  const replace = () => api.replaceSiteAddress(projectId).then(() => refreshSite(projectId));
  return <ReplaceAddress what={what} replace={replace} />;
}
