// Runs in the page. Gathers clues to where an error or an element comes from.

/**
 * @typedef {import("./places.mjs").Clue} Clue
 * @typedef {{ return: Fiber | null, child: Fiber | null, sibling: Fiber | null, stateNode: unknown, memoizedProps: object }} Fiber
 * @typedef {{ type: { __file?: string }, parent: VueInstance | null }} VueInstance
 * @typedef {{ file: string, line: number, parent?: SvelteBlock }} SvelteBlock
 * @typedef {{ __vnode?: { ctx: VueInstance | null }, __svelte_meta?: { loc: SvelteBlock, parent?: SvelteBlock } }} Marks
 */

/** @type {WeakMap<object, Error>} Where the React element with these props was made. */
export const originOfProps = new WeakMap();

/**
 * @param {string} stack
 * @returns {Clue[]}
 */
export function framesOf(stack) {
  return [...stack.matchAll(/(https?:\/\/[^/\s]+)(\/\S*):(\d+):(\d+)\)?$/gm)]
    .filter(([, origin]) => origin === location.origin)
    .map(([, , url, line, column]) => ({ url: decodeURI(url), line: Number(line), column: Number(column) }));
}

/**
 * @param {Fiber} fiber
 * @param {Element} element
 * @returns {Fiber[] | undefined} From the element's fiber up to this one.
 */
function fibersAbove(fiber, element) {
  if (fiber.stateNode === element) return [fiber];
  for (let child = fiber.child; child; child = child.sibling) {
    const above = fibersAbove(child, element);
    if (above) return [...above, fiber];
  }
  return undefined;
}

/** @param {Element} element */
function reactClues(element) {
  /** @type {Fiber | undefined} */
  let top = Object.entries(element).find(([key]) => key.startsWith("__reactFiber$"))?.[1];
  if (!top) return [];
  // React keeps two trees, and the element may point into the one from the render before.
  while (top.return) top = top.return;
  const { current } = /** @type {{ current: Fiber }} */ (top.stateNode);
  return (fibersAbove(current, element) ?? []).flatMap(({ memoizedProps }) =>
    // The first frame is the one that took the stack.
    framesOf(originOfProps.get(memoizedProps)?.stack ?? "").slice(1, 2),
  );
}

/** @type {(instance?: VueInstance | null) => Clue[]} Vue records no lines. */
const vueClues = (instance) =>
  instance
    ? [...(instance.type.__file ? [{ file: instance.type.__file, line: null }] : []), ...vueClues(instance.parent)]
    : [];

/** @type {(block?: SvelteBlock) => Clue[]} */
const svelteClues = (block) => (block ? [{ file: block.file, line: block.line }, ...svelteClues(block.parent)] : []);

/**
 * @param {(Element & Marks) | null} element
 * @returns {Clue[]}
 */
export function cluesTo(element) {
  if (!element) return [];
  const svelte = element.__svelte_meta;
  const clues = [
    ...reactClues(element),
    ...vueClues(element.__vnode?.ctx),
    ...svelteClues(svelte && { ...svelte.loc, parent: svelte.parent }),
  ];
  return clues.length > 0 ? clues : cluesTo(element.parentElement);
}
