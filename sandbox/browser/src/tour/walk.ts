// The tour at one size: every page and control, then the pages again, then whatever deletes or signs out.

import { act, aimAtFirst, describeStep } from "./act.ts";
import { FIRST_TIMER_WAIT_MS, MAX_DEPTH, MAX_PAGES, MAX_PRESSES, TIMER_WAIT_MS } from "./bounds.ts";
import { AppFault } from "./fault.ts";
import type { Aim } from "./in-page/aim.ts";
import type { Control } from "./in-page/controls.ts";
import { storedState, type View } from "./in-page/look.ts";
import type { Notes } from "./notes.ts";
import { pageOf, Plan, type Target } from "./plan.ts";
import { linger, settle, type Site } from "./settle.ts";
import type { Tab } from "./tab.ts";
import { Trail } from "./trail.ts";

const PLACEHOLDER = "Your app will appear here";
const NOT_WIRED_IN =
  `The front page still shows the template's placeholder, "${PLACEHOLDER}". ` +
  "The app's own code is not wired in: render it from src/App.tsx.";

interface SeenPage {
  way: Control[];
  /** Whether the browser has loaded this address, as opposed to the app's router showing it. */
  wasLoaded: boolean;
  /** The number of saves that the tour had made when it last saw the page. */
  saves: number;
}

export class Walk {
  readonly trail = new Trail();
  readonly pages = new Map<string, SeenPage>();
  readonly controlsTried = new Set<Target>();
  readonly boundsHit = new Set<string>();
  /** Whether the front page sends a visitor to another site. */
  leavesAtOnce = false;

  readonly #tab: Tab;
  readonly #site: Site;
  readonly #notes: Notes;
  readonly #deadline: number;
  readonly #plan = new Plan();
  #view: View | undefined;
  /** The controls that led to what the tab shows. */
  #way: Control[] = [];
  #presses = 0;
  #hasUnfinishedPresses = false;
  #saves = 0;
  #stored: string | null | undefined = "";
  #writes = 0;

  constructor(tab: Tab, site: Site, notes: Notes, deadline: number) {
    this.#tab = tab;
    this.#site = site;
    this.#notes = notes;
    this.#deadline = deadline;
  }

  async run(expectsApp: boolean): Promise<void> {
    await this.#openFrontPage();
    if (!this.#view) {
      this.leavesAtOnce = true;
      return;
    }
    if (this.#view.text.includes(PLACEHOLDER)) {
      if (expectsApp) throw new AppFault({ message: NOT_WIRED_IN });
      this.#notes.advise("placeholder", "The front page still shows the template's placeholder.");
    }
    await this.#explore();
    await this.#revisit();
    this.#plan.retrySignIns();
    for (const stage of ["delete", "sign out"] as const) {
      this.#plan.stage = stage;
      await this.#explore();
    }
    if (this.#plan.isDepthExceeded) this.boundsHit.add(`${MAX_DEPTH} steps from the front page`);
  }

  #isOver(): boolean {
    if (performance.now() > this.#deadline) this.boundsHit.add("its time");
    else if (this.#presses >= MAX_PRESSES) this.boundsHit.add(`${MAX_PRESSES} presses`);
    else return false;
    return true;
  }

  #hasWork(): boolean {
    return this.#plan.pending().length > 0 && !this.#isOver();
  }

  async #explore(): Promise<void> {
    for (;;) {
      const hasWork = this.#hasWork();
      if (hasWork && (await this.#pressHere())) continue;
      const hidden = hasWork && this.#view && this.#plan.pendingOn(pageOf(this.#view.address));
      if (hidden) {
        await this.#seek(hidden);
      } else if (this.#hasUnfinishedPresses) {
        await this.#finishPage();
      } else {
        const next = hasWork && this.#plan.pending()[0];
        if (!next) return;
        await this.#seek(next);
      }
    }
  }

  /** Presses the next control that the tab shows, and says whether there was one. */
  async #pressHere(): Promise<boolean> {
    if (!this.#view) return false;
    const targets = this.#plan.pendingAmong(this.#view.controls, pageOf(this.#view.address));
    const point = await aimAtFirst(
      this.#tab,
      targets.map(({ control }) => control),
    );
    const target = targets.find(({ control }) => control.id === point?.id);
    if (!point || !target) return false;
    await this.#try(target, point);
    return true;
  }

  /** Goes to a control that is elsewhere or hidden, and presses it. */
  async #seek(target: Target): Promise<void> {
    const { action, value } = target.control;
    const isSeen = action === "follow" && this.pages.has(value);
    const isTooMany = action === "follow" && !isSeen && this.pages.size >= MAX_PAGES;
    if (isTooMany) this.boundsHit.add(`${MAX_PAGES} pages`);
    // A control is pressed again only while it stays at hand.
    if (isSeen || isTooMany || target.presses > 0) {
      target.isPending = false;
      return;
    }
    const point = await this.#reach(target.way, target.control, target.page);
    if (point) await this.#try(target, point);
    else this.#plan.drop(target, this.#view?.controls ?? []);
  }

  /** Takes as little of the way as it has to: from where the tab is if it can, and else from the front page. */
  async #reach(way: Control[], goal: Control, page?: string): Promise<Aim | undefined> {
    for (const start of ["here", "front page"]) {
      if (start === "front page") await this.#openFrontPage();
      for (let next = 0; !this.#isOver();) {
        // Another page may have a button of the same name.
        const isOnPage = goal.role === "link" || goal.isInFrame || page === pageOf(this.#view?.address ?? "");
        const point = await aimAtFirst(this.#tab, [...(isOnPage ? [goal] : []), ...way.slice(next).toReversed()]);
        if (isOnPage && point?.id === goal.id) return point;
        const index = way.findLastIndex(({ id }) => id === point?.id);
        const control = way[index];
        if (!point || !control) break;
        await this.#press(control, point, way.slice(0, index));
        next = index + 1;
      }
      if (this.#isOver()) break;
    }
    return undefined;
  }

  async #try(target: Target, point: Aim): Promise<void> {
    const before = this.#view?.text;
    this.controlsTried.add(target);
    await this.#press(target.control, point, target.way);
    this.#plan.pressed(target, this.#view?.text === before ? "unchanged" : "changed");
  }

  async #press(control: Control, point: Aim, way: Control[]): Promise<void> {
    const loads = this.#tab.loads;
    this.#presses++;
    this.#way = [...way, control];
    if (control.action === "follow") this.trail.restart(way.map((step) => describeStep(step)));
    else this.#hasUnfinishedPresses = true;
    await act(this.#tab, control, point, this.trail.addStep());
    await this.#see(await settle(this.#tab, this.#site), this.#tab.loads > loads);
  }

  async #openFrontPage(): Promise<void> {
    this.#way = [];
    this.trail.restart([]);
    this.#tab.network.step = "open";
    await this.#tab.open(new URL(this.#site.app.url).href);
    if (this.#tab.loads === 0 && !this.#tab.network.document && !this.#tab.network.dropped) throw this.#tab.stalled();
    await this.#see(await settle(this.#tab, this.#site), true);
  }

  async #reload(): Promise<void> {
    // Reloading the answer to a form would send the form again.
    if (!this.#view || this.#tab.network.document?.method !== "GET") return this.#openFrontPage();
    this.trail.addStep()("Reload the page");
    this.#tab.network.step = "reload";
    await this.#tab.reload();
    await this.#see(await settle(this.#tab, this.#site), true);
    await this.#see(await linger(this.#tab, this.#site, TIMER_WAIT_MS), false);
    const way = this.pages.get(this.#view?.address ?? "")?.way ?? this.#way;
    this.#way = way;
    this.trail.restart(way.map((step) => describeStep(step)));
  }

  /** Lets the presses take their course. If they saved anything, the next load has to cope with it. */
  async #finishPage(): Promise<void> {
    await this.#see(await linger(this.#tab, this.#site, TIMER_WAIT_MS), false);
    if (this.#hasWork() && (await this.#pressHere())) return;
    this.#hasUnfinishedPresses = false;
    await this.#tab.closePopups();
    const stored = this.#view ? await this.#tab.run(storedState) : this.#stored;
    const { writes } = this.#tab.network;
    if (stored !== null && stored === this.#stored && writes === this.#writes) return;
    this.#stored = stored;
    this.#writes = writes;
    this.#saves++;
    await this.#reload();
  }

  /** A page may break on what was saved after it was seen, or when it is loaded by its address. */
  async #revisit(): Promise<void> {
    for (const [address, page] of Array.from(this.pages)) {
      if (page.wasLoaded && page.saves === this.#saves) continue;
      if (this.#isOver()) return;
      const link = page.way.at(-1);
      if (!link) {
        await this.#openFrontPage();
      } else if (link.action === "follow" && this.#view?.address !== address) {
        const way = page.way.slice(0, -1);
        const point = await this.#reach(way, link);
        if (point) await this.#press(link, point, way);
      }
      if (this.#view?.address === address && !page.wasLoaded) await this.#reload();
      await this.#explore();
    }
  }

  async #see(settled: View | undefined, wasLoaded: boolean): Promise<void> {
    let view = settled;
    if (view && !this.pages.has(view.address)) {
      view = await linger(this.#tab, this.#site, this.pages.size === 0 ? FIRST_TIMER_WAIT_MS : TIMER_WAIT_MS);
    }
    this.#view = view;
    if (!view) return;
    let page = this.pages.get(view.address);
    if (!page) {
      page = { way: this.#way, wasLoaded, saves: this.#saves };
      this.pages.set(view.address, page);
      await this.#notes.onNewPage(this.#tab, view, this.pages.size === 1);
    }
    page.wasLoaded ||= wasLoaded;
    page.saves = this.#saves;
    this.#notes.onView(this.#tab, view, page.way.length === 0);
    this.#plan.add(view.controls, pageOf(view.address), this.#way);
  }
}
