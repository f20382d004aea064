import { useState } from "react";
import { useImageIntake } from "@/composer/useImageIntake";

/** Not a blob: URL, which would give an SVG Siesta's origin if it were opened in a tab. */
function dataUrl(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.addEventListener("load", () => resolve(reader.result as string));
    reader.addEventListener("error", () => reject(new Error(`${file.name} can’t be read.`)));
    reader.readAsDataURL(file);
  });
}

/** Images for a first message. They wait in the page, because there is no session to give them to yet. */
export function useHeldImages() {
  const [images, setImages] = useState<{ file: File; src: string }[]>([]);
  const intake = useImageIntake(images.length, async (file) => {
    const src = await dataUrl(file);
    setImages((held) => [...held, { file, src }]);
  });
  return { images, intake, remove: (index: number) => setImages((held) => held.toSpliced(index, 1)) };
}
