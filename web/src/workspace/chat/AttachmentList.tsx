import { clsx } from "clsx";
import { imageUrl } from "@/api/routes";
import { Thumbnail } from "@/composer/Thumbnail";
import { countAttachments, type Attachments } from "@/log/attachments";
import { useSessionId } from "../store";
import { ReferenceChip } from "./ReferenceChip";

interface Props {
  attachments: Attachments;
  className?: string;
  /** Lets each be removed. */
  onChange?: (left: Attachments) => void;
}

export function AttachmentList({ attachments, className, onChange }: Props) {
  const sessionId = useSessionId();
  const { images, references } = attachments;
  if (countAttachments(attachments) === 0) return null;
  return (
    <ul aria-label="Attachments" className={clsx("flex flex-wrap items-end gap-2", className)}>
      {images.map((image, index) => (
        <Thumbnail
          key={index}
          name={image.name}
          src={imageUrl(sessionId, image)}
          onRemove={onChange && (() => onChange({ references, images: images.toSpliced(index, 1) }))}
        />
      ))}
      {references.map((reference, index) => (
        <ReferenceChip
          key={index}
          reference={reference}
          onRemove={onChange && (() => onChange({ images, references: references.toSpliced(index, 1) }))}
        />
      ))}
    </ul>
  );
}
