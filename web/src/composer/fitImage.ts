import { formatBytes } from "@/lib/format";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp", "image/svg+xml"];

const LARGEST_BYTES = 3_500_000;
// Models scale anything larger down themselves, or refuse it.
const LONGEST_SIDE_PX = 2000;

/** The file itself if it is small enough to send, or else a smaller copy. Throws words that can be shown. */
export async function fitImage(file: File): Promise<File> {
  if (!IMAGE_TYPES.includes(file.type)) throw new Error(`${file.name} is not a PNG, JPEG, GIF, WebP or SVG image.`);
  if (file.type === "image/svg+xml") {
    if (file.size <= LARGEST_BYTES) return file;
    throw new Error(
      `${file.name} is ${formatBytes(file.size - LARGEST_BYTES)} over the limit of ${formatBytes(LARGEST_BYTES)}.`,
    );
  }

  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} can’t be read as an image.`);
  });
  try {
    const scale = Math.min(LONGEST_SIDE_PX / Math.max(bitmap.width, bitmap.height), 1);
    if (scale === 1 && file.size <= LARGEST_BYTES) return file;
    // PNG keeps a screenshot's text sharp and a logo's background clear, so it comes first.
    const png = file.type === "image/jpeg" ? null : await redraw(bitmap, scale, "image/png");
    const blob = png && png.size <= LARGEST_BYTES ? png : await redraw(bitmap, scale, "image/jpeg");
    const name = `${file.name.replace(/\.\w+$/, "")}.${blob === png ? "png" : "jpg"}`;
    return new File([blob], name, { type: blob.type });
  } finally {
    bitmap.close();
  }
}

function redraw(bitmap: ImageBitmap, scale: number, type: "image/png" | "image/jpeg"): Promise<Blob> {
  const scaled = (side: number) => Math.max(Math.round(side * scale), 1);
  const canvas = new OffscreenCanvas(scaled(bitmap.width), scaled(bitmap.height));
  const context = canvas.getContext("2d");
  if (!context) throw new Error("This browser can’t scale the image down. Choose a smaller one.");
  if (type === "image/jpeg") {
    // Whatever is clear would turn black.
    context.fillStyle = "white";
    context.fillRect(0, 0, canvas.width, canvas.height);
  }
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob({ type, quality: 0.85 });
}
