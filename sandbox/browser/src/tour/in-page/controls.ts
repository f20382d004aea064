// Finds what a visitor could press. Runs in the page.

export interface Control {
  /** The same for the same control after a reload, and unique in the page. */
  id: string;
  action: "follow" | "download" | "press" | "play" | "type" | "choose" | "submit" | "submit empty";
  /** Such as "button" or "checkbox". */
  role: string;
  /** What a person would call it. Failing that, what its markup says. */
  name: string;
  /** The address of a link, or the option to choose. */
  value: string;
  /** The tags that lead to it, which the controls of a list or a keypad share. */
  structure: string;
  /** Its place among the controls of a list's row, if it is in one. */
  placeInRow: number | null;
  /** Whether it is in the parts that all pages share. */
  isInFrame: boolean;
  hasPassword: boolean;
}

export interface Found {
  control: Control;
  element: HTMLElement;
}

export function findControls(): Found[] {
  const MAX_FOUND = 600;
  const ROLES =
    "button link tab switch checkbox radio option menuitem menuitemcheckbox menuitemradio treeitem combobox";
  const PRESSABLE = ["a[href], button, summary, input, select, textarea, canvas, [contenteditable=true]"]
    .concat(ROLES.split(" ").map((role) => `[role=${role}]`))
    .join();
  const PRESSED_TYPES = ["button", "submit", "reset", "image", "checkbox", "radio", "file"];

  const elementsIn = (root: ParentNode): HTMLElement[] =>
    [...root.querySelectorAll<HTMLElement>("*")].flatMap((element) =>
      element.shadowRoot ? [element, ...elementsIn(element.shadowRoot)] : element,
    );
  const tidy = (text: string | null | undefined) => text?.replace(/\s+/g, " ").trim().slice(0, 60) ?? "";
  const isShown = (element: Element) => element.checkVisibility({ visibilityProperty: true });
  const hasHand = (element: Element | null) => element && getComputedStyle(element).cursor === "pointer";
  const isPressable = (element: HTMLElement) => {
    if (element.matches(PRESSABLE)) return true;
    // React gives each element that has an `onClick` an empty `onclick`.
    const listens = element.onclick || siestaProbe.clickable.has(element);
    if (!listens && !(hasHand(element) && !hasHand(element.parentElement))) return false;
    if (element.matches("html, body, label, form") || element.closest(PRESSABLE)) return false;
    // React listens on its root for everything.
    if (Object.keys(element).some((key) => key.startsWith("__reactContainer$"))) return false;
    return hasHand(element) || !element.querySelector(PRESSABLE);
  };
  const nameOf = (element: HTMLElement) => {
    const field = element as HTMLInputElement;
    const isField = element.matches("input, select, textarea, [contenteditable=true]");
    const label = field.labels?.[0];
    return (
      tidy(element.getAttribute("aria-label")) ||
      tidy(label?.innerText?.split("\n").find((line) => line.trim())) ||
      tidy(isField ? field.placeholder : (element.innerText ?? element.textContent)) ||
      tidy(element.matches("input[type=button], input[type=submit], input[type=reset]") ? field.value : "") ||
      tidy(element.getAttribute("title") ?? element.querySelector("img")?.alt) ||
      tidy(element.getAttribute("name")) ||
      tidy(
        element
          .querySelector("svg")
          ?.getAttribute("class")
          ?.match(/lucide-[\w-]+/)?.[0],
      ) ||
      // Generated ids differ from load to load.
      tidy(/^[a-z][a-z-]*$/i.test(element.id) ? `#${element.id}` : "")
    );
  };
  const structureOf = (element: Element | null, levels: number): string =>
    element && levels > 0 ? `${structureOf(element.parentElement, levels - 1)}>${element.localName}` : "";
  const submitterOf = (form: HTMLFormElement) =>
    [...form.querySelectorAll<HTMLButtonElement>("button, input")].findLast(({ type }) => type === "submit");
  const fieldsOf = (form: Element) => [
    ...form.querySelectorAll<HTMLElement>("input:not([type=hidden], [type=submit]), select, textarea"),
  ];

  const found: Found[] = [];
  const counts: Record<string, number> = {};
  const add = (element: HTMLElement, action: Control["action"], role: string, name: string, value = "") => {
    const fields = action.startsWith("submit") ? fieldsOf(element) : [];
    const identity = [action, role, role === "link" && action !== "press" ? "" : name, value, fields.map(nameOf)];
    const key = identity.join("|");
    counts[key] = (counts[key] ?? 0) + 1;
    const isInMenu = element.closest("nav, [role=menu], [role=tablist]");
    const row = isInMenu ? null : element.closest("li, tr, article, [role=row], [role=listitem]");
    const control: Control = {
      id: `${key}|${counts[key]}`,
      action,
      role,
      name,
      value,
      structure: structureOf(element, 6),
      placeInRow: row && [...row.querySelectorAll(PRESSABLE)].indexOf(element),
      isInFrame: Boolean(element.closest("nav, header, footer, aside")),
      hasPassword: fields.some((field) => field.matches("[type=password]")),
    };
    found.push({ control, element });
  };
  const addForm = (form: HTMLFormElement, name: string) => {
    if (fieldsOf(form).length > 0) add(form, "submit empty", "form", name);
    add(form, "submit", "form", name);
  };
  const addLink = (link: HTMLAnchorElement) => {
    if (link.origin !== location.origin || !link.protocol.startsWith("http")) return;
    const address = link.pathname + link.search + link.hash;
    const isInThisPage = link.pathname + link.search === location.pathname + location.search;
    const isAnchor = link.getAttribute("href") === "#" || (isInThisPage && document.getElementById(link.hash.slice(1)));
    if (isAnchor) add(link, "press", "link", nameOf(link));
    else add(link, link.hasAttribute("download") ? "download" : "follow", "link", nameOf(link), address);
  };

  for (const element of elementsIn(document)) {
    if (found.length >= MAX_FOUND) break;
    if (element instanceof HTMLFormElement) {
      if (!submitterOf(element) && fieldsOf(element).some(isShown)) addForm(element, "");
      continue;
    }
    const field = element as HTMLInputElement;
    const isVisible = isShown(element) || (field.labels?.[0] && isShown(field.labels[0]));
    if (!isVisible || !isPressable(element) || element.closest("[inert]")) continue;
    // A form's button may be disabled until the form is filled in.
    if (field.form && submitterOf(field.form) === element) {
      addForm(field.form, nameOf(element));
      continue;
    }
    if (element.matches(":disabled, [aria-disabled=true], [readonly]")) continue;

    if (element instanceof HTMLAnchorElement && element.href && element.protocol !== "javascript:") {
      addLink(element);
    } else if (element instanceof HTMLSelectElement) {
      // The first option comes last, so that a filter ends as it began.
      const [first, ...others] = [...element.options].filter((option) => !option.disabled);
      const options = others.length > 4 ? [...others.slice(0, 3), ...others.slice(-1)] : others;
      for (const option of first ? [...options, first] : [])
        add(element, "choose", "select", nameOf(element), option.text);
    } else if (element.matches("input, textarea, [contenteditable=true]") && !PRESSED_TYPES.includes(field.type)) {
      if (!field.form) add(element, "type", field.type === "search" ? "search field" : "field", nameOf(element));
    } else if (element.matches("canvas")) {
      add(element, "play", "canvas", nameOf(element));
    } else {
      const tag = element.matches("button, summary") ? element.localName : `<${element.localName}>`;
      add(
        element,
        "press",
        element.getAttribute("role") ?? (element.matches("input") ? field.type : tag),
        nameOf(element),
      );
    }
  }
  return found;
}
