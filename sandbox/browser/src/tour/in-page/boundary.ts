// Finds out whether a React error boundary is showing its fallback. Runs in the page.

/** The part of React's tree that has kept its shape since React 16. */
interface Fiber {
  type?: { getDerivedStateFromError?: (error: Error) => Record<string, unknown> | null };
  stateNode?: unknown;
  memoizedState?: Record<string, unknown> | null;
  child: Fiber | null;
  sibling: Fiber | null;
}

/** Says how much a boundary has replaced. A production build keeps no names, so only React's own tree can tell. */
export function trippedBoundary(): "page" | "part" | null {
  const MAX_OTHER_TEXT_LENGTH = 40;
  const childrenOf = (fiber: Fiber) => {
    const children: Fiber[] = [];
    for (let child = fiber.child; child; child = child.sibling) children.push(child);
    return children;
  };
  const hasTripped = ({ type, memoizedState: state }: Fiber) => {
    const afterError = type?.getDerivedStateFromError?.(new Error());
    return Object.entries(afterError ?? {}).some(([key, value]) =>
      value === true ? state?.[key] === true : value && state?.[key],
    );
  };
  const trippedIn = (fiber: Fiber): Fiber[] => (hasTripped(fiber) ? [fiber] : childrenOf(fiber).flatMap(trippedIn));
  const elementsOf = (fiber: Fiber): Element[] =>
    fiber.stateNode instanceof Element ? [fiber.stateNode] : childrenOf(fiber).flatMap(elementsOf);

  const elements = [...document.querySelectorAll("*")];
  const tripped = [document, ...elements].flatMap((container) => {
    const key = Object.keys(container).find((name) => name.startsWith("__reactContainer$"));
    const root = key && (Reflect.get(container, key) as { stateNode: { current: Fiber } } | null);
    return root ? trippedIn(root.stateNode.current) : [];
  });
  if (tripped.length === 0) return null;

  const fallbacks = tripped.flatMap(elementsOf);
  const otherText = elements
    .filter((element) => element.checkVisibility() && !element.closest("nav, header, footer, aside"))
    .filter((element) => !fallbacks.some((fallback) => fallback.contains(element)))
    .flatMap((element) => [...element.childNodes].filter((node) => node.nodeType === node.TEXT_NODE))
    .map((node) => node.textContent?.trim())
    .join("");
  return otherText.length <= MAX_OTHER_TEXT_LENGTH ? "page" : "part";
}
