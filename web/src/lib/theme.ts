import { create } from "zustand";
import { persist } from "zustand/middleware";

export type Theme = "system" | "light" | "dark";

export const useTheme = create(persist<{ theme: Theme }>(() => ({ theme: "system" }), { name: "siesta:theme" }));

export function followTheme() {
  const apply = ({ theme }: { theme: Theme }) => document.documentElement.setAttribute("data-theme", theme);
  apply(useTheme.getState());
  useTheme.subscribe(apply);
}
