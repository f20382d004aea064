// A production build of React gives only a number for an error. These are the ones that apps commonly raise.

const MEANINGS: Record<string, string> = {
  31: "An object is rendered as a child, where text or an element is needed",
  62: "The `style` prop is not an object",
  130: "An element's type is invalid, often because an import is undefined",
  137: "A void element, such as <input> or <img>, has children",
  185: "Maximum update depth exceeded: an effect keeps setting state that it depends on",
  299: "The element given to createRoot does not exist",
  300: "A component rendered fewer hooks than before, as after an early return",
  301: "Too many re-renders: state is set while rendering",
  306: "A lazy import has no default export that is a component",
  310: "A component rendered more hooks than before, as after an early return",
  321: "A hook is called outside a component",
  418: "The server's HTML does not match what the browser rendered",
};

export function explainReactError(message: string): string {
  return message.replace(
    /(Minified React error #(\d+)); visit (\S+).*/,
    (whole, name: string, code: string, url: string) => {
      const details = URL.parse(url)?.searchParams.getAll("args[]").filter(Boolean).join(", ");
      return MEANINGS[code] ? `${name}. ${MEANINGS[code]}${details ? ` (${details})` : ""}.` : whole;
    },
  );
}
