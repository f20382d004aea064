import { useQuery } from "@tanstack/react-query";
import { modelsQuery } from "@/api/queries";
import { realModels } from "@/models/state";

/** Whether an allowance has nothing to be spent on. It is false until that is known. */
export function useNoSharedModel(): boolean {
  const list = useQuery(modelsQuery).data;
  return list !== undefined && !realModels(list).some(({ shared }) => shared);
}
