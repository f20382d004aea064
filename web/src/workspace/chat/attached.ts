// What is attached to the message being written.

import type { SessionId } from "@/api/generated";
import { createKept } from "@/composer/kept";
import { countAttachments, NO_ATTACHMENTS, type Attachments } from "@/log/attachments";

export const MOST_REFERENCES = 10;

const attached = createKept<Attachments>("attached", "shared");

const distinct = <Value>(values: Value[]) => [...new Map(values.map((one) => [JSON.stringify(one), one])).values()];

export const useAttached = (id: SessionId) => attached.useValue(id) ?? NO_ATTACHMENTS;
export const setAttached = (id: SessionId, attachments: Attachments) =>
  attached.set(id, countAttachments(attachments) > 0 ? attachments : undefined);

export function attach(id: SessionId, { images = [], references = [] }: Partial<Attachments>) {
  const before = attached.get(id) ?? NO_ATTACHMENTS;
  setAttached(id, {
    images: distinct([...before.images, ...images]),
    references: distinct([...before.references, ...references]),
  });
}
