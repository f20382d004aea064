import { create } from "zustand";
import { useImageIntake } from "@/composer/useImageIntake";
import { loadHeldImages, saveHeldImages, type HeldImage } from "./heldImageStore";

/** Not a blob: URL, which would give an SVG Siesta's origin if it were opened in a tab. */
function dataUrl(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result as string));
    reader.addEventListener("error", () => reject(new Error(`${file.name} can’t be read.`)));
    reader.readAsDataURL(file);
  });
}

const useHeld = create<{ images: readonly HeldImage[] }>(() => ({ images: [] }));
const loading = loadHeldImages().then((images) => useHeld.setState({ images }));

async function change(edit: (held: readonly HeldImage[]) => readonly HeldImage[]) {
  await loading;
  const images = edit(useHeld.getState().images);
  useHeld.setState({ images });
  await saveHeldImages(images);
}

/** Images for a first message. They wait in the browser, because there is no session to give them to yet. */
export function useHeldImages() {
  const { images } = useHeld();
  const intake = useImageIntake(images.length, async (file) => {
    const src = await dataUrl(file);
    // A chosen file is only a pointer to the disk, and may have moved by the time that the message is sent.
    const copy = new File([await file.arrayBuffer()], file.name, { type: file.type });
    await change((held) => [...held, { file: copy, src }]);
  });
  return {
    images,
    intake,
    remove: (image: HeldImage) => void change((held) => held.filter((other) => other !== image)),
    clear: () => void change(() => []),
  };
}
