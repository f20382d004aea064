import { act, renderHook, screen } from "@testing-library/react";
import { expect, test, vi } from "vitest";
import { usePersistentState } from "./usePersistentState";

test("keeps its value across mounts", () => {
  const first = renderHook(() => usePersistentState("count", 0));
  act(() => first.result.current[1](3));
  first.unmount();

  const second = renderHook(() => usePersistentState("count", 0));
  expect(second.result.current[0]).toBe(3);
});

test("starts afresh when what is stored is not JSON", () => {
  localStorage.setItem("count", "{");
  const { result } = renderHook(() => usePersistentState("count", 7));
  expect(result.current[0]).toBe(7);
});

test("does not carry a value over to another key", () => {
  localStorage.setItem("second", "2");
  const { result, rerender } = renderHook((key) => usePersistentState(key, 1), { initialProps: "first" });
  rerender("second");
  expect(result.current[0]).toBe(2);
});

test("warns for as long as a value cannot be saved", () => {
  const { result } = renderHook(() => usePersistentState("count", 0));
  const setItem = vi.spyOn(localStorage, "setItem").mockImplementation(() => {
    throw new DOMException("", "QuotaExceededError");
  });
  act(() => result.current[1](1));
  expect(screen.getByRole("alert")).toHaveTextContent("storage is full");

  setItem.mockRestore();
  act(() => result.current[1](2));
  expect(screen.queryByRole("alert")).toBeNull();
});
