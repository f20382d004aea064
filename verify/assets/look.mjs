/// <reference lib="dom" />

/**
 * @typedef {{ message: string, file: string, frame: string }} Overlay
 * @typedef {{ drawn: boolean, overlay: Overlay | null }} View
 */

/**
 * Runs in the page, so it can import nothing.
 * @returns {Promise<View>}
 */
export async function lookInPage() {
  const overlay = document.querySelector("vite-error-overlay")?.shadowRoot;
  if (overlay) {
    const [message, file, frame] = [".message-body", ".file", ".frame"].map(
      (part) => overlay.querySelector(part)?.textContent?.trim() ?? "",
    );
    return { drawn: false, overlay: { message, file, frame } };
  }

  /** @type {(root: ParentNode) => Element[]} */
  const elementsIn = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) =>
      element.shadowRoot ? [element, ...elementsIn(element.shadowRoot)] : element,
    );
  /** @type {(element: Element) => boolean} */
  const hasContent = (element) =>
    element.matches("img, svg, canvas, video, audio, iframe, button, input, select, textarea, progress, meter") ||
    [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.textContent?.trim()) ||
    getComputedStyle(element).backgroundImage.includes("url(");
  const candidates = elementsIn(document).filter(
    (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && hasContent(element),
  );
  if (candidates.length === 0) return { drawn: false, overlay: null };

  // Unlike a bounding box, an intersection allows for clipping. The margin takes in what scrolling would show.
  /** @type {IntersectionObserverEntry[]} */
  const entries = await new Promise((resolve) => {
    const observer = new IntersectionObserver(
      (observed) => {
        observer.disconnect();
        resolve(observed);
      },
      { rootMargin: "0px 0px 1000% 0px" },
    );
    for (const element of candidates) observer.observe(element);
  });
  return { drawn: entries.some(({ intersectionRect: box }) => box.width > 1 && box.height > 1), overlay: null };
}
