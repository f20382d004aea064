import { useState } from "react";
import { fitImage } from "./fitImage";

export const MOST_IMAGES = 4;

export type ImageIntake = ReturnType<typeof useImageIntake>;

/** Takes files for a message that has `attached` images already, and gives each that will do to `keep`. */
export function useImageIntake(attached: number, keep: (image: File) => Promise<void>) {
  const [pending, setPending] = useState(0);
  const [problem, setProblem] = useState<string | null>(null);

  async function add(files: File[]) {
    const taken = files.slice(0, Math.max(MOST_IMAGES - attached - pending, 0));
    setProblem(taken.length < files.length ? `A message can have up to ${MOST_IMAGES} images.` : null);
    setPending((count) => count + taken.length);
    // One at a time, so that they stay in order.
    for (const file of taken) {
      await fitImage(file)
        .then(keep)
        .catch((error: Error) => setProblem(error.message));
      setPending((count) => count - 1);
    }
  }

  return { add: (files: File[]) => void add(files), busy: pending > 0, problem, forgetProblem: () => setProblem(null) };
}
