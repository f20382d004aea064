// The people who use the app during one check. Each has a profile of their own, so they share only the app's server.

import { goto } from "./navigate.ts";
import type { NewTab } from "./profile.ts";
import type { Tab } from "./tab.ts";

export class Visitors {
  readonly #tabs = new Map<number, Tab>();
  readonly #newTab: NewTab;
  #current = 1;

  constructor(newTab: NewTab) {
    this.#newTab = newTab;
  }

  /** The tab that steps act on. */
  get current(): Tab {
    return this.tabOf(this.#current);
  }

  get tabs(): Tab[] {
    return [...this.#tabs.values()];
  }

  tabOf(visitor: number): Tab {
    const tab = this.#tabs.get(visitor);
    if (!tab) throw new Error(`Visitor ${visitor} has not arrived.`);
    return tab;
  }

  /** A visitor who is new opens the front page. Any other's page has stayed open, and is not loaded again. */
  async switchTo(visitor: number): Promise<void> {
    this.#current = visitor;
    if (this.#tabs.has(visitor)) return;
    this.#tabs.set(visitor, await this.#newTab());
    await goto(this.current, "/");
  }
}
