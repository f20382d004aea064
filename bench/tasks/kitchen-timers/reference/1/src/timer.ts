export const MINUTE = 60_000;

/** It had `left` milliseconds to go at the time `since`, which is null while it is paused. */
export type Timer = { id: number; dish: string; left: number; since: number | null };

export function remaining({ left, since }: Timer, now: number): number {
  return since === null ? left : Math.max(0, left - Math.max(0, now - since));
}

export function toggle(timer: Timer, now: number): Timer {
  return { ...timer, left: remaining(timer, now), since: timer.since === null ? now : null };
}

export function extend(timer: Timer, now: number): Timer {
  return { ...timer, left: remaining(timer, now) + 5 * MINUTE, since: timer.since === null ? null : now };
}
