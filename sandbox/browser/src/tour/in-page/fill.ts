// Fills fields with values that a visitor might give. Runs in the page.

import type { Control } from "./controls.ts";

/** All free text that the tour types holds this, so that an address made from such text can be told apart. */
export const TYPED_MARK = /tamsin/i;
export const TYPED_TEXT = "Tamsin test";

/** `visitor` tells the sizes apart, since they may share a database. */
export function valueFor(field: HTMLInputElement, visitor: string): string {
  const words = [
    field.name,
    field.id,
    field.placeholder,
    field.autocomplete,
    field.ariaLabel,
    field.labels?.[0]?.innerText,
  ]
    .join(" ")
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .toLowerCase();
  const inRange = (value: string) => {
    if (field.min && value < field.min) return field.min;
    return field.max && value > field.max ? field.max : value;
  };
  const days = /\b(end|to|until|out|return)\b/.test(words) ? 9 : 7;
  const date = new Date(Date.now() + days * 86_400_000).toISOString();
  const day = /birth|dob/.test(words) ? "1990-05-17" : date.slice(0, 10);
  const number = () => {
    const [min, max, step] = [field.min, field.max, field.step].map(parseFloat) as [number, number, number];
    const wanted = /\byear\b/.test(words) ? 2024 : /\bage\b/.test(words) ? 30 : 12;
    const bounded = Math.min(Math.max(wanted, Number.isNaN(min) ? wanted : min), Number.isNaN(max) ? Infinity : max);
    const unit = step || 1;
    return String(Number(((min || 0) + Math.floor((bounded - (min || 0)) / unit) * unit).toFixed(6)));
  };

  switch (field.type) {
    case "number":
      return number();
    case "range":
      return field.value === (field.max || "100") ? field.min || "0" : field.max || "100";
    case "date":
      return inRange(day);
    case "datetime-local":
      return inRange(`${day}T10:30`);
    case "month":
      return inRange(day.slice(0, 7));
    case "week":
      return inRange(`${day.slice(0, 4)}-W20`);
    case "time":
      return inRange(days === 9 ? "11:30" : "10:30");
    case "color":
      return "#3366cc";
    case "password":
      return "Tamsin-test-42!";
  }
  if (field.type === "email" || /e-?mail/.test(words)) return `tamsin.${visitor}@example.com`;
  if (field.type === "url" || /\b(url|link|website)\b|https?:/.test(words)) return "https://example.com/tamsin.png";
  if (field.type === "tel" || /phone|mobile/.test(words)) return "2025550123";
  if (/\b(zip|postal|postcode)\b/.test(words)) return "12345";
  if (/\bjson\b/.test(words)) return '{"name": "Tamsin"}';
  if (/\b(date|yyyy)\b/.test(words)) return day;
  if (/\b(hex|colou?r)\b/.test(words)) return "#3366cc";
  if (/user ?name|slug|handle/.test(words)) return `tamsin${visitor}`;
  const isNumeric = /numeric|decimal/.test(field.inputMode) || /^\W?[\d.,]+$/.test(field.placeholder ?? "");
  if (isNumeric || /\b(amount|price|cost|quantity|qty|age|year|total)\b/.test(words)) return number();

  const text = `Tamsin test ${visitor}`.padEnd(field.minLength, " and more");
  return field.maxLength > 0 ? text.slice(0, field.maxLength) : text;
}

/** Fills in what belongs to the control that was last aimed at, and says what it typed. */
export async function fill(valueOf: typeof valueFor, { action, value }: Control, visitor: string): Promise<string[]> {
  const FIELDS = "input, select, textarea, [contenteditable=true]";
  const NOT_TYPED = ["hidden", "button", "submit", "reset", "image", "checkbox", "radio", "file"];
  const MAX_FIELDS = 30;
  const target = siestaTarget;
  const typed: string[] = [];

  const announce = async (field: HTMLElement) => {
    for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true, composed: true }));
    // The app draws again between two fields, as it would for a person.
    await siestaProbe.sleep(0);
  };
  const type = async (field: HTMLInputElement) => {
    const text = valueOf(field, visitor);
    field.focus();
    // React watches the element's own `value`, and would take a change made through it for its own.
    if (field.isContentEditable) field.append(text);
    else Reflect.set(Object.getPrototypeOf(field), "value", text, field);
    typed.push(text);
    await announce(field);
  };
  const choose = async (select: HTMLSelectElement, option: HTMLOptionElement | undefined) => {
    if (!option) return;
    select.selectedIndex = option.index;
    await announce(select);
  };
  const attachPicture = async (field: HTMLInputElement) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 64, height: 64 });
    canvas.getContext("2d")?.fillRect(0, 0, 64, 64);
    const bytes = Uint8Array.from(atob(canvas.toDataURL().split(",")[1] ?? ""), (letter) => letter.charCodeAt(0));
    const transfer = new DataTransfer();
    transfer.items.add(new window.File([bytes], "photo.png", { type: "image/png" }));
    field.files = transfer.files;
    await announce(field);
  };
  const complete = async (field: HTMLInputElement) => {
    if (field.disabled || field.readOnly || !field.isConnected) return;
    if (field.type === "file" && /image\/(\*|png)|\.png/.test(field.accept)) return attachPicture(field);
    if (field.type === "checkbox" || field.type === "radio") {
      const isUnanswered =
        field.type === "radio" && !field.form?.querySelector(`[name="${CSS.escape(field.name)}"]:checked`);
      if (field.validity.valueMissing || isUnanswered) field.click();
      return siestaProbe.sleep(0);
    }
    if (NOT_TYPED.includes(field.type) || !field.checkVisibility()) return;
    if (field instanceof HTMLSelectElement) {
      const options = [...field.options].filter((option) => option.value && !option.disabled);
      return choose(field, field.value ? undefined : options[0]);
    }
    if (field.isContentEditable ? !field.textContent : !field.value || !field.validity.valid) await type(field);
  };
  const fieldsIn = (scope: Element) => [...scope.querySelectorAll<HTMLInputElement>(FIELDS)].slice(0, MAX_FIELDS);

  if (action === "type") {
    await type(target as HTMLInputElement);
  } else if (action === "choose" && target instanceof HTMLSelectElement) {
    await choose(
      target,
      [...target.options].find((option) => option.text === value),
    );
  } else if (action === "submit") {
    for (const field of fieldsIn(target)) await complete(field);
  } else if (action === "press" && target.matches("button") && !target.closest("form")) {
    // Without a form, a button's fields are those that stand beside it.
    const isTyped = (field: HTMLInputElement) =>
      !field.form && !NOT_TYPED.includes(field.type) && !/search|filter/i.test(field.type + field.placeholder);
    const scopes = [target.parentElement, target.parentElement?.parentElement];
    const fields = scopes.map((scope) => (scope ? fieldsIn(scope).filter(isTyped) : [])).find(({ length }) => length);
    for (const field of fields ?? []) await complete(field);
  }
  return typed;
}
