import { useVirtualizer } from "@tanstack/react-virtual";
import { useLayoutEffect, type RefObject } from "react";

const NEAR_END_PX = 24;
export const FOOTER_HEIGHT_PX = 44;

/** A virtual list that opens at its end, and stays there until it is scrolled away. */
export function useRowList(
  scroller: RefObject<HTMLElement | null>,
  count: number,
  getItemKey: (index: number) => string | number,
) {
  const list = useVirtualizer({
    count,
    getItemKey,
    getScrollElement: () => scroller.current,
    estimateSize: () => 56,
    overscan: 6,
    paddingStart: 8,
    paddingEnd: FOOTER_HEIGHT_PX,
    scrollPaddingStart: 72,
    anchorTo: "end",
    followOnAppend: true,
    scrollEndThreshold: NEAR_END_PX,
  });

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    list.scrollToEnd();

    // The list follows rows that grow, but not a window that shrinks, as it does when the composer or the queue grows.
    let height = element.clientHeight;
    const observer = new ResizeObserver(() => {
      const lost = height - element.clientHeight;
      height = element.clientHeight;
      if (lost > 0 && list.isAtEnd(lost + NEAR_END_PX)) list.scrollToEnd();
    });
    observer.observe(element);
    return () => observer.disconnect();
  }, [list, scroller]);

  return list;
}
