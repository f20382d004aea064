// What is attached to the message being written. Like its text, it outlives a reload and stays in its own tab.

import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";
import type { SessionId } from "@/api/generated";
import { NO_ATTACHMENTS, type Attachments } from "@/log/attachments";

export const MOST_REFERENCES = 10;

const useStore = create(
  persist<Record<SessionId, Attachments>>(() => ({}), {
    name: "siesta:attached",
    storage: createJSONStorage(() => sessionStorage),
  }),
);

const distinct = <Value>(values: Value[]) => [...new Map(values.map((one) => [JSON.stringify(one), one])).values()];

export const useAttached = (id: SessionId) => useStore((all) => all[id] ?? NO_ATTACHMENTS);
export const setAttached = (id: SessionId, attachments: Attachments) => useStore.setState({ [id]: attachments });

export function attach(id: SessionId, { images = [], references = [] }: Partial<Attachments>) {
  const before = useStore.getState()[id] ?? NO_ATTACHMENTS;
  setAttached(id, {
    images: distinct([...before.images, ...images]),
    references: distinct([...before.references, ...references]),
  });
}
