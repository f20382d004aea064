// Decides which controls are worth pressing, and in what order.

import { MAX_ADVANCES, MAX_ALIKE, MAX_DEPTH, MAX_SIBLINGS, MAX_VARIANTS } from "./bounds.ts";
import type { Control } from "./in-page/controls.ts";

/** What would take away things that the tour has yet to see waits for a later stage. */
export const STAGES = ["use", "delete", "sign out"] as const;
export type Stage = (typeof STAGES)[number];

const SIGNS_OUT = /\b(sign|log)[ -]?(out|off)\b|\b(delete|close) (my |your )?account\b/i;
const DELETES = /\b(delete|remove|clear|reset|discard|erase|trash|archive|start over|restart)|🗑/i;
const CLOSES = /^(close|cancel|dismiss|back|go back|previous|no\b|not now|[×✕✖x←]$|lucide-x$)/i;
const ADVANCES = /^(next|continue|skip|forward|[→›»>]$|lucide-(chevron|arrow)-right$)/i;
const SEARCHES = /search|filter/i;

export interface Target {
  control: Control;
  /** The page that it is on, as `pageOf` names it. */
  page: string;
  /** The controls that lead to it from the front page. */
  way: Control[];
  stage: Stage;
  /** Controls that appeared together have the same batch. */
  batch: number;
  presses: number;
  isPending: boolean;
}

function withoutIds(address: string): string {
  return address.replace(/(?<=[/=#])[\w-]*\d[\w-]*/g, (part) =>
    /^\d+$|^.{16,}$/.test(part) ? ":id" : part.replace(/\d+/g, "0"),
  );
}

/** Pages that differ only in an id or a query have the same controls. */
export function pageOf(address: string): string {
  return withoutIds(address.replace(/\?[^#]*/g, ""));
}

function isLink({ action }: Control): boolean {
  return action === "follow" || action === "download";
}

function stageOf(control: Control): Stage {
  const words = `${control.name} ${isLink(control) ? control.value : ""}`;
  if (SIGNS_OUT.test(words)) return "sign out";
  // A cross closes a dialog, but in a list it deletes a row.
  const isCross =
    control.placeInRow !== null && /^([×✕✖x]|lucide-x|)$/i.test(control.name) && control.role === "button";
  return isCross || DELETES.test(words) ? "delete" : "use";
}

/** The groups that a control counts towards, each with the most that is tried of it. */
function groupsOf(control: Control, page: string): [string, number][] {
  const { action, role, name, value, structure, placeInRow, isInFrame } = control;
  if (isLink(control)) {
    const groups: [string, number][] = [[`link ${withoutIds(value)}`, MAX_ALIKE]];
    const folder = value.match(/^(.*\w.*[/=])[^/=]+\/?$/)?.[1];
    return folder && !isInFrame ? [...groups, [`folder ${withoutIds(folder)}`, MAX_VARIANTS]] : groups;
  }
  const kind = `${page} ${action} ${role}`;
  const alike = `${kind} named ${name.replace(/\d+/g, "0")}`;
  if (action === "choose")
    return [
      [alike, MAX_VARIANTS],
      [`${kind} at ${structure}`, MAX_SIBLINGS],
    ];
  if (placeInRow !== null)
    return [
      [alike, MAX_ALIKE],
      [`${kind} at ${structure} ${placeInRow}`, MAX_ALIKE],
    ];
  // The steps of a wizard are different forms with the same button.
  return [
    [alike, role === "form" ? MAX_SIBLINGS : MAX_ALIKE],
    [`${kind} at ${structure}`, MAX_SIBLINGS],
  ];
}

/** Among controls that appeared together, those that may hide the others come last. */
function rankOf({ action, role, name }: Control): number {
  if (CLOSES.test(name)) return 3;
  if (ADVANCES.test(name)) return 2;
  return action === "type" && SEARCHES.test(role + name) ? 1 : 0;
}

export class Plan {
  stage: Stage = "use";
  isDepthExceeded = false;
  readonly #targets = new Map<string, Target>();
  readonly #groups = new Map<string, number>();
  #batch = 0;

  /** Takes note of the controls that are on a page now, which `way` led to. */
  add(controls: Control[], page: string, way: Control[]): void {
    this.#batch++;
    for (const control of controls) {
      const key = keyOf(control, page);
      if (this.#targets.has(key)) continue;
      const groups = groupsOf(control, page);
      if (groups.some(([group, limit]) => (this.#groups.get(group) ?? 0) >= limit)) continue;
      if (way.length >= MAX_DEPTH) {
        this.isDepthExceeded = true;
        continue;
      }
      for (const [group] of groups) this.#groups.set(group, (this.#groups.get(group) ?? 0) + 1);
      const stage = stageOf(control);
      this.#targets.set(key, { control, page, way, stage, batch: this.#batch, presses: 0, isPending: true });
    }
  }

  /** In the order in which they were found. */
  pending(): Target[] {
    const stage = STAGES.indexOf(this.stage);
    return [...this.#targets.values()].filter((target) => target.isPending && STAGES.indexOf(target.stage) <= stage);
  }

  /** What to press without leaving this page. The newest come first, since a dialog or a menu may not stay. */
  pendingAmong(controls: Control[], page: string): Target[] {
    const keys = new Set(controls.map((control) => keyOf(control, page)));
    const age = (target: Target) => (target.presses > 0 ? 0 : target.batch);
    return this.pending()
      .filter(({ control, page: own }) => !isLink(control) && keys.has(keyOf(control, own)))
      .toSorted((a, b) => age(b) - age(a) || rankOf(a.control) - rankOf(b.control));
  }

  /** Links come last, so that a page is finished before the next is begun. */
  pendingOn(page: string): Target | undefined {
    return this.pending().find((target) => target.page === page && !isLink(target.control));
  }

  pressed(target: Target, effect: "changed" | "unchanged"): void {
    const { action, name } = target.control;
    target.presses++;
    let limit = 1;
    if (action === "press" && ADVANCES.test(name)) limit = MAX_ADVANCES;
    // The last row's going is the one that breaks a list.
    else if (action === "press" && target.stage === "delete") limit = MAX_ALIKE;
    target.isPending = effect === "changed" && target.presses < limit;
  }

  /** Gives up on a control that is gone, and on those that appeared with it and are gone too. */
  drop(gone: Target, present: Control[]): void {
    gone.isPending = false;
    for (const target of this.pending()) {
      if (target.batch === gone.batch && !present.some(({ id }) => id === target.control.id)) target.isPending = false;
    }
  }

  /** A sign-in that was refused may work once the tour has signed up. */
  retrySignIns(): void {
    const forms = [...this.#targets.values()].filter(
      ({ control }) => control.hasPassword && control.action === "submit",
    );
    for (const form of forms.length > 1 ? forms : []) {
      if (/\b(sign|log) ?in\b/i.test(form.control.name)) Object.assign(form, { isPending: true, presses: 0 });
    }
  }
}

function keyOf(control: Control, page: string): string {
  if (isLink(control)) return control.value;
  return control.isInFrame ? control.id : `${page} ${control.id}`;
}
