import { useVirtualizer } from "@tanstack/react-virtual";
import { useCallback, useLayoutEffect, useRef } from "react";

const TYPICAL_ROW_PX = 56;
const NEAR_END_PX = 24;
export const FOOTER_HEIGHT_PX = 44;

/**
 * A virtual list that follows its end until it is scrolled up. The library's own following goes by distance from the
 * end, and so lets go during a burst of tall rows, or when the composer grows.
 */
export function useRowList(count: number, getItemKey: (index: number) => string | number) {
  const scroller = useRef<HTMLDivElement>(null);
  const following = useRef(true);
  const lastTop = useRef(0);
  const list = useVirtualizer({
    count,
    getItemKey,
    getScrollElement: () => scroller.current,
    estimateSize: () => TYPICAL_ROW_PX,
    initialOffset: count * TYPICAL_ROW_PX,
    overscan: 6,
    paddingStart: 8,
    paddingEnd: FOOTER_HEIGHT_PX,
    scrollPaddingStart: 72,
  });
  const height = list.getTotalSize();

  const follow = useCallback(() => {
    const element = scroller.current;
    if (!following.current || !element) return;
    element.scrollTo({ top: element.scrollHeight });
    // A list that shrinks moves up too. Its scroll event comes later, and must not pass for the reader's.
    lastTop.current = element.scrollTop;
  }, []);

  useLayoutEffect(() => {
    if (height > 0) follow();
  }, [height, follow]);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    lastTop.current = element.scrollTop;
    const onScroll = () => {
      if (element.scrollTop < lastTop.current) following.current = list.isAtEnd(1);
      else following.current ||= list.isAtEnd(NEAR_END_PX);
      lastTop.current = element.scrollTop;
    };
    const resizes = new ResizeObserver(follow);
    resizes.observe(element);
    element.addEventListener("scroll", onScroll);
    return () => {
      resizes.disconnect();
      element.removeEventListener("scroll", onScroll);
    };
  }, [list, follow]);

  const showEnd = useCallback(() => {
    list.cancelScroll();
    following.current = true;
    follow();
  }, [list, follow]);

  const showRow = useCallback(
    (index: number) => {
      following.current = false;
      list.scrollToIndex(index, { align: "start", onSettled: () => (following.current = list.isAtEnd(NEAR_END_PX)) });
    },
    [list],
  );

  const distanceFromEnd = height - (list.scrollOffset ?? 0) - (list.scrollRect?.height ?? 0);
  return { scroller, list, height, distanceFromEnd: following.current ? 0 : distanceFromEnd, showEnd, showRow };
}
