import { expect, test } from "vitest";
import { editableText, LARGEST_EDIT_BYTES, withLineEnds } from "./text";

const bytesOf = (text: string) => new TextEncoder().encode(text);

test("a byte order mark and Windows line ends survive an edit", () => {
  expect(editableText(bytesOf("\uFEFFa\r\n"))).toBe("\uFEFFa\r\n");
  expect(withLineEnds("a\nb\r\n", true)).toBe("a\r\nb\r\n");
});

test("what saving would damage, or could not take, is not editable", () => {
  expect(editableText(Uint8Array.of(0x63, 0x61, 0x66, 0xe9))).toBeNull();
  expect(editableText(bytesOf("a\0"))).toBeNull();
  expect(editableText(bytesOf("a".repeat(LARGEST_EDIT_BYTES + 1)))).toBeNull();
});
