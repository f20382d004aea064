import { useQuery } from "@tanstack/react-query";
import { create } from "zustand";
import { persist } from "zustand/middleware";
import type { ModelList } from "@/api/generated";
import { modelsQuery } from "@/api/queries";
import { isScripted } from "@/log/job";

export const useModelsDialog = create<{ open: boolean; model: string | null }>(() => ({ open: false, model: null }));
/** Opens the dialog with its form on that model. */
export const openModelsOn = (model: string | null) => useModelsDialog.setState({ open: true, model });
export const openModelsDialog = () => openModelsOn(null);
export const closeModelsDialog = () => useModelsDialog.setState({ open: false });

const usePicked = create(persist<{ model: string | null }>(() => ({ model: null }), { name: "siesta:model" }));
export const pickModel = (model: string | null) => usePicked.setState({ model });

/** The scripted model answers only its own prompt, so it is never offered for a message. */
export const realModels = (list: ModelList) => list.models.filter(({ model }) => !isScripted(model));

export const modelName = (model: string) => model.slice(model.indexOf("/") + 1);

/** The models that a message can go to, and the one that it will. */
export function useModels() {
  const { data } = useQuery(modelsQuery);
  const picked = usePicked((state) => state.model);
  const models = data ? realModels(data) : [];
  const names = models.map(({ model }) => model);
  const chosen = [picked, data?.defaultModel, names[0]].find((model) => model && names.includes(model)) ?? null;
  return { models, chosen, loaded: data !== undefined };
}
