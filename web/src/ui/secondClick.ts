// Keeps a second click from doing what nobody meant. A first click can open a dialog, remove a row or rename its
// button, and so put something else under the pointer.

const CONTROL = "button, a[href], [role^=menuitem]";
/** Pressing one of these again only takes the first press back, or goes one step further. */
const REPEATABLE = "[aria-expanded], [aria-pressed], [role=switch], [role=radio], [data-repeatable]";
const PRESS_EVENTS = ["pointerdown", "mousedown", "pointerup", "mouseup", "click", "dblclick"];

/** How long a click's effects are looked for. They may wait for the server. */
const WATCH_MS = 3000;
/** Nobody reads a new button and decides on it sooner. */
const COVER_MS = 800;
/** A second tap lands less exactly than a second click. */
const COVER_PX = 40;

const controlOf = (target: unknown) => (target instanceof Element ? target.closest(CONTROL) : null);
const nameOf = (control: Element | null) => control?.getAttribute("aria-label") ?? control?.textContent;

function swallow(event: Event) {
  event.preventDefault();
  event.stopPropagation();
}

export function guardSecondClicks() {
  // An element takes the click, since an event handler would leave browser tests no way to know that they must wait.
  const cover = document.createElement("div");
  cover.style.cssText = `position: fixed; z-index: 100; width: ${COVER_PX}px; height: ${COVER_PX}px; translate: -50% -50%; pointer-events: auto`;
  let uncoverTimer: number | undefined;
  let stopWatching = () => {};

  function coverAt(x: number, y: number) {
    cover.style.left = `${x}px`;
    cover.style.top = `${y}px`;
    if (!cover.isConnected) document.body.append(cover);
    clearTimeout(uncoverTimer);
    uncoverTimer = window.setTimeout(() => cover.remove(), COVER_MS);
  }

  /** Covers the place of a click whenever what is there changes, until the pointer moves away. */
  function watch(clicked: Element, { clientX: x, clientY: y }: MouseEvent) {
    let known = { control: clicked as Element | null, name: nameOf(clicked) };
    const observer = new MutationObserver(() => {
      const control = controlOf(document.elementsFromPoint(x, y).find((element) => element !== cover));
      if (control === known.control && nameOf(control) === known.name) return;
      known = { control, name: nameOf(control) };
      coverAt(x, y);
    });
    const timer = setTimeout(() => observer.disconnect(), WATCH_MS);

    function onMove({ clientX, clientY }: PointerEvent) {
      if (Math.max(Math.abs(clientX - x), Math.abs(clientY - y)) > COVER_PX / 2) stop();
    }
    function stop() {
      observer.disconnect();
      clearTimeout(timer);
      removeEventListener("pointermove", onMove);
      cover.remove();
    }

    observer.observe(document.body, { subtree: true, childList: true, characterData: true });
    addEventListener("pointermove", onMove);
    return stop;
  }

  function onClick(event: MouseEvent) {
    const control = controlOf(event.target);
    // A key press gives a click with no count, and no place.
    if (!control || event.detail === 0 || control.matches(REPEATABLE)) return;
    if (event.detail > 1) return swallow(event);
    stopWatching();
    stopWatching = watch(control, event);
  }

  // Before anything else hears of it, or a dialog would take it for a click outside, and close.
  for (const type of PRESS_EVENTS) addEventListener(type, (event) => event.target === cover && swallow(event), true);
  addEventListener("click", onClick, true);
}
