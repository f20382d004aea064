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
    if (following.current) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, []);

  useLayoutEffect(() => {
    if (height > 0) follow();
  }, [height, follow]);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    let lastTop = element.scrollTop;
    const onScroll = () => {
      if (element.scrollTop < lastTop) following.current = list.isAtEnd(1);
      else following.current ||= list.isAtEnd(NEAR_END_PX);
      lastTop = element.scrollTop;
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
