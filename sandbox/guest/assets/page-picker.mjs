// Runs in the page. Lets a person point at an element without the app noticing.

const PRESS_EVENTS = ["pointerdown", "mousedown", "touchstart", "pointerup", "mouseup", "touchend", "click"];
const OUTLINE = { outline: "2px solid #3b82f6", outlineOffset: "-2px" };
/** Styles often take disabled controls out of the pointer's reach. */
const STYLE = `* { cursor: crosshair !important }
  :disabled, [aria-disabled="true"] { pointer-events: auto !important }`;

/**
 * A part of an icon stands for its control.
 * @param {Event} event
 */
function elementOf({ target }) {
  if (!(target instanceof Element)) return undefined;
  const icon = target.closest("svg");
  return icon?.closest("button, a") ?? icon ?? target;
}

/**
 * @param {{ onPick: (element: Element) => void, onEscape: () => void }} handlers
 * @returns {(on: boolean) => void} Starts or ends picking.
 */
export function createPicker({ onPick, onEscape }) {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(STYLE);
  let picking = false;
  /** The press that picked has events still to come. */
  let finishingPress = false;
  /** @type {Animation | undefined} */
  let outline;

  /** @param {Element} [element] */
  function highlight(element) {
    outline?.cancel();
    // An animation changes nothing in the DOM, follows the element, and shows inside a modal dialog.
    outline = element?.animate([OUTLINE, OUTLINE], { fill: "forwards" });
  }

  /** @param {boolean} on */
  function setPicking(on) {
    picking = on;
    highlight();
    document.adoptedStyleSheets = [
      ...document.adoptedStyleSheets.filter((other) => other !== sheet),
      ...(on ? [sheet] : []),
    ];
  }

  /** @param {Event} event */
  function onPress(event) {
    if (event.type === "pointerdown") finishingPress = false;
    if (!event.isTrusted || !(picking || finishingPress)) return;
    event.stopImmediatePropagation();
    // A finger must still be able to scroll.
    if (!event.type.startsWith("touch")) event.preventDefault();
    const element = elementOf(event);
    // A disabled control gets no click, and the keyboard gives nothing else.
    if (picking && element && (event.type === "pointerup" || event.type === "click")) {
      setPicking(false);
      finishingPress = true;
      onPick(element);
    }
    if (event.type === "click") finishingPress = false;
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    finishingPress = false;
    if (!picking || event.key !== "Escape") return;
    event.stopImmediatePropagation();
    event.preventDefault();
    setPicking(false);
    onEscape();
  }

  for (const type of PRESS_EVENTS) addEventListener(type, onPress, true);
  addEventListener("keydown", onKey, true);
  addEventListener("pointermove", (event) => picking && highlight(elementOf(event)), true);
  addEventListener("pointerout", () => highlight(), true);
  return setPicking;
}
