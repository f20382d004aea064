// What counts as a page that shows something.

/** Runs in the page, so it can use nothing outside itself. */
export async function isDrawn(): Promise<boolean> {
  // The browser itself shows a picture, a PDF or plain text.
  if (!document.contentType.includes("html")) return true;

  const elementsIn = (root: ParentNode): Element[] =>
    [...root.querySelectorAll("*")].flatMap((element) =>
      element.shadowRoot ? [element, ...elementsIn(element.shadowRoot)] : element,
    );
  const hasContent = (element: Element) =>
    element.matches("img, svg, canvas, video, audio, iframe, embed, object") ||
    element.matches("button, input, select, textarea, progress, meter") ||
    [...element.childNodes].some((node) => node.nodeType === node.TEXT_NODE && node.textContent?.trim()) ||
    getComputedStyle(element).backgroundImage.includes("url(");
  const candidates = elementsIn(document).filter(
    (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) && hasContent(element),
  );
  if (candidates.length === 0) return false;

  // Unlike a bounding box, an intersection allows for clipping. The margin takes in what scrolling would show.
  const entries = await new Promise<IntersectionObserverEntry[]>((resolve) => {
    const observer = new IntersectionObserver(
      (observed) => {
        observer.disconnect();
        resolve(observed);
      },
      { rootMargin: "1000% 0px" },
    );
    for (const element of candidates) observer.observe(element);
  });
  return entries.some(({ intersectionRect: box }) => box.width > 1 && box.height > 1);
}
