// Finds what a step names.

import type { Locator, Page } from "playwright-core";
import type { Target } from "./protocol.ts";
import { exactly, holding } from "./words.ts";

type Role = Parameters<Page["getByRole"]>[0];

/** A form or a section may bear the same label as the field in it. */
export const FIELDS = "input, textarea, select, [contenteditable]";

export function hasTarget({ role, label, text }: Target): boolean {
  return (role ?? label ?? text) !== undefined;
}

export function describe({ role, name, label, text, within, nth }: Target): string {
  const named = name === undefined ? role : `${role} "${name}"`;
  const what = role ? named : label === undefined ? `text "${text}"` : `element labelled "${label}"`;
  return `${what}${nth === undefined ? "" : ` at index ${nth}`}${within ? ` in the ${describeScope(within)}` : ""}`;
}

function describeScope({ role, text }: NonNullable<Target["within"]>): string {
  return text === undefined ? role : `${role} that holds "${text}"`;
}

async function prefer(exact: Locator, loose: Locator): Promise<Locator> {
  return (await exact.count()) > 0 ? exact : loose;
}

async function scopeOf(page: Page, { role, text }: NonNullable<Target["within"]>): Promise<Locator> {
  const all = page.getByRole(role as Role).filter({ visible: true });
  const innermost = (holders: Locator) => holders.filter({ hasNot: holders }).first();
  if (text === undefined) return innermost(all);
  const exact = all.filter({ has: page.getByText(exactly(text)).filter({ visible: true }) });
  return prefer(innermost(exact), innermost(all.filter({ hasText: holding(text) })));
}

/** Every match, or what is wrong if the place to look in is missing. `kind` is a selector that they must also fit. */
export async function findAll(page: Page, target: Target, kind?: string): Promise<Locator | string> {
  const { role, name, label, text, within } = target;
  let scope: Page | Locator = page;
  if (within) {
    scope = await scopeOf(page, within);
    if ((await scope.count()) === 0) return `there is no ${describeScope(within)}`;
  }
  const match = (words: (text: string) => RegExp) => {
    const all = role
      ? scope.getByRole(role as Role, name === undefined ? {} : { name: words(name) })
      : label === undefined
        ? scope.getByText(words(text ?? ""))
        : scope.getByLabel(words(label));
    return (kind ? all.and(page.locator(kind)) : all).filter({ visible: true });
  };
  return prefer(match(exactly), match(holding));
}

/** The one match that the step means, or what is wrong. */
export async function find(page: Page, target: Target, kind?: string): Promise<Locator | string> {
  const all = await findAll(page, target, kind);
  if (typeof all === "string") return all;
  const one = all.nth(target.nth ?? 0);
  return (await one.count()) > 0 ? one : `no ${describe(target)} is visible`;
}
