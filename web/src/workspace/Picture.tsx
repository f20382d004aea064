import { clsx } from "clsx";
import { ImageOff } from "lucide-react";
import { useState } from "react";
import type { Image } from "@/api/generated";
import { imageUrl } from "@/api/routes";
import { Dialog } from "@/ui/Dialog";
import { useSessionId } from "./store";

/** Fixed, so that a transcript's rows don't move as pictures load. */
const SIZES = { small: "h-10 w-16 rounded-md", large: "h-35 w-56 rounded-lg" };

interface Props {
  image: Image;
  title: string;
  /** Says when it was taken, under the title of the large view. */
  description: string;
  size: keyof typeof SIZES;
}

/** A picture that the agent or a check saw. It opens large. */
export function Picture({ image, title, description, size }: Props) {
  const src = imageUrl(useSessionId(), image);
  const [enlarged, setEnlarged] = useState(false);
  const [isMissing, setMissing] = useState(false);
  // Cropped to the frame, a phone's screen would show little but its header.
  const [isUpright, setUpright] = useState(false);
  const frame = clsx("shrink-0 overflow-hidden border bg-well", SIZES[size]);
  if (isMissing)
    return (
      <span title="The picture could not be loaded" className={clsx(frame, "grid place-items-center text-muted")}>
        <ImageOff />
      </span>
    );
  return (
    <>
      <button
        type="button"
        aria-label={`Picture: ${title}`}
        aria-haspopup="dialog"
        onClick={() => setEnlarged(true)}
        className={clsx(frame, "block cursor-zoom-in hover:border-edge")}
      >
        <img
          src={src}
          alt={title}
          loading="lazy"
          decoding="async"
          onLoad={({ currentTarget: loaded }) => setUpright(loaded.naturalHeight > loaded.naturalWidth)}
          onError={() => setMissing(true)}
          className={clsx("size-full", isUpright ? "object-contain" : "object-cover object-top")}
        />
      </button>
      {enlarged && (
        <Dialog shape="wide" title={title} description={description} onClose={() => setEnlarged(false)}>
          <img src={src} alt={title} className="mx-auto max-h-[68dvh] rounded-lg border" />
        </Dialog>
      )}
    </>
  );
}
