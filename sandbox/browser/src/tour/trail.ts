// The steps that reproduce what a tab shows.

const MAX_STEPS = 14;
const FIRST_STEPS = 5;
const MAX_EARLIER_STEPS = 5;

export class Trail {
  #steps: string[] = [];
  #earlier: string[] = [];

  /** Starts again from the front page, with the steps that lead to where the tab is. */
  restart(way: string[]): void {
    const presses = this.#steps.filter((step) => !/^(Follow|Reload|Without) /.test(step));
    this.#earlier = [...new Set([...this.#earlier, ...presses])];
    this.#steps = way;
  }

  /** Adds a step, and gives the function that puts it in words. */
  addStep(): (step: string) => void {
    const index = this.#steps.length;
    return (step) => void (this.#steps[index] = step);
  }

  describe(): string {
    const lines = ["Open the front page", ...this.#steps].map((step, index) => `${index + 1}. ${step}.`);
    const excess = lines.length - MAX_STEPS;
    if (excess > 1) lines.splice(FIRST_STEPS, excess, `(${excess} more steps)`);
    // A form is the likeliest to have saved something.
    const earlier = this.#earlier
      .filter((step) => !this.#steps.includes(step))
      .toSorted((a, b) => Number(/^(Fill|Type)/.test(a)) - Number(/^(Fill|Type)/.test(b)))
      .slice(-MAX_EARLIER_STEPS);
    if (earlier.length > 0) lines.push(`Earlier steps may have left data behind: ${earlier.join("; ")}.`);
    return lines.join("\n");
  }
}
