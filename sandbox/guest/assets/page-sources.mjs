// Runs in the page. Gathers clues to where an error or an element comes from.

import { framesOf } from "./stack-frames.mjs";

/**
 * @typedef {import("./places.mjs").Clue} Clue
 * @typedef {{ return: Fiber | null, child: Fiber | null, sibling: Fiber | null, stateNode: unknown, memoizedProps: object } & ReactNotes} Fiber
 * @typedef {{ _debugStack?: Error, _debugSource?: { fileName: string, lineNumber: number }, _debugInfo?: { debugStack?: Error }[] }} ReactNotes
 * @typedef {{ type: { __file?: string }, parent: VueInstance | null }} VueInstance
 * @typedef {{ file: string, line: number, parent?: SvelteBlock }} SvelteBlock
 * @typedef {{ __vnode?: { ctx: VueInstance | null }, __svelte_meta?: { loc: SvelteBlock, parent?: SvelteBlock } }} Marks
 */

const ASTRO_FILE = "data-astro-source-file";
const ASTRO_POSITION = "data-astro-source-loc";

/** @type {WeakMap<object, Error>} Where the React element with these props was made. */
const originOfProps = new WeakMap();
/** @type {WeakMap<Node, Record<string, string>>} */
const removedAttributes = new WeakMap();

/** Must be called before the app runs. */
export function recordSources() {
  Reflect.set(globalThis, Symbol.for("siesta.origins"), originOfProps);
  // Astro's toolbar takes these out of the page.
  new MutationObserver((changes) => {
    for (const { target, attributeName, oldValue } of changes) {
      if (attributeName && oldValue)
        removedAttributes.set(target, { ...removedAttributes.get(target), [attributeName]: oldValue });
    }
  }).observe(document, { subtree: true, attributeOldValue: true, attributeFilter: [ASTRO_FILE, ASTRO_POSITION] });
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

/**
 * The first frame is the one that took the stack.
 * @param {Error | undefined} origin
 */
const callerOf = (origin) => framesOf(origin?.stack ?? "", location.origin).slice(1, 2);

/**
 * @param {Fiber} fiber
 * @returns {Clue[]}
 */
function fiberClues({ memoizedProps, _debugSource: source, _debugStack: stack, _debugInfo: serverComponents }) {
  const origin = originOfProps.get(memoizedProps);
  if (origin) return callerOf(origin);
  // Outside Vite there are only React's own notes: a position in version 18, and stacks in 19.
  if (source) return [{ file: source.fileName, line: source.lineNumber }];
  return [stack, ...(serverComponents ?? []).map(({ debugStack }) => debugStack).toReversed()].flatMap(callerOf);
}

/** @param {Element} element */
function reactClues(element) {
  /** @type {Fiber | undefined} */
  let top = Object.entries(element).find(([key]) => key.startsWith("__reactFiber$"))?.[1];
  if (!top) return [];
  // React keeps two trees, and the element may point into the one from the render before.
  while (top.return) top = top.return;
  const { current } = /** @type {{ current: Fiber }} */ (top.stateNode);
  return (fibersAbove(current, element) ?? []).flatMap(fiberClues);
}

/** @type {(instance?: VueInstance | null) => Clue[]} Vue records no lines. */
const vueClues = (instance) =>
  instance
    ? [...(instance.type.__file ? [{ file: instance.type.__file, line: null }] : []), ...vueClues(instance.parent)]
    : [];

/** @type {(block?: SvelteBlock) => Clue[]} */
const svelteClues = (block) => (block ? [{ file: block.file, line: block.line }, ...svelteClues(block.parent)] : []);

/**
 * @param {Element} element
 * @returns {Clue[]}
 */
function astroClues(element) {
  const [file, position] = [ASTRO_FILE, ASTRO_POSITION].map(
    (name) => element.getAttribute(name) ?? removedAttributes.get(element)?.[name],
  );
  return file ? [{ file, line: parseInt(position ?? "") || null }] : [];
}

/**
 * What the launcher needs to find the element in the page's file.
 * @param {Element} element
 * @returns {Clue}
 */
function markupClue(element) {
  /** @param {Element} each */
  const classesOf = (each) => [...each.classList].join(" ");
  /** @param {Element[]} among */
  const rank = (among) => ({ index: among.indexOf(element), count: among.length });
  const [tag, id, classes] = [element.localName, element.getAttribute("id") ?? "", classesOf(element)];
  const sameTag = [...document.getElementsByTagName(tag)];
  const alike = sameTag.filter((each) => (each.getAttribute("id") ?? "") === id && (id || classesOf(each) === classes));
  return { page: decodeURI(location.pathname), tag, id, classes, alike: rank(alike), sameTag: rank(sameTag) };
}

/**
 * @param {(Element & Marks) | null} element
 * @returns {Clue[]}
 */
function frameworkClues(element) {
  if (!element) return [];
  const svelte = element.__svelte_meta;
  // Only Svelte 4 and earlier record `char`, and they count lines from zero.
  const line = svelte ? svelte.loc.line + Number("char" in svelte.loc) : 0;
  const clues = [
    ...reactClues(element),
    ...vueClues(element.__vnode?.ctx),
    ...svelteClues(svelte && { file: svelte.loc.file, line, parent: svelte.parent }),
    ...astroClues(element),
  ];
  return clues.length > 0 ? clues : frameworkClues(element.parentElement);
}

/** @param {Element} element */
export function cluesTo(element) {
  const clues = frameworkClues(element);
  if (clues.length > 0) return clues;
  /** @type {Element | null} */
  let each = element;
  for (; each && each !== document.body; each = each.parentElement) clues.push(markupClue(each));
  return clues;
}
