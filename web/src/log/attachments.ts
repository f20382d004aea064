import type { Image, Reference } from "@/api/generated";

/** What goes with a message besides its words. */
export interface Attachments {
  images: readonly Image[];
  references: readonly Reference[];
}

export const NO_ATTACHMENTS: Attachments = { images: [], references: [] };

export const countAttachments = ({ images, references }: Attachments) => images.length + references.length;
