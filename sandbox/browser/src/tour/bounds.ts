// How far the tour goes, and how long it waits.

export const SIZES = [
  { name: "desktop", width: 1280, height: 800 },
  { name: "phone", width: 360, height: 780 },
] as const;
export type Size = (typeof SIZES)[number];

/** After this the tour starts nothing new, and passes on what it saw. */
export const TIME_BUDGET_MS = 45_000;
/** Where the sizes take turns, the desktop has this much of the time. */
export const DESKTOP_SHARE = 0.65;

// These three hold for each size.
export const MAX_PAGES = 25;
export const MAX_PRESSES = 150;
/** The steps from the front page to a control. */
export const MAX_DEPTH = 12;

/** Of controls or links that differ only in a number, or that stand at the same place in the rows of a list. */
export const MAX_ALIKE = 3;
/** Of links into one folder, such as `/recipes/…`, and of the options of one select. */
export const MAX_VARIANTS = 5;
/** Of controls that are built alike but named differently, such as a calculator's keys. */
export const MAX_SIBLINGS = 12;
/** How often "Next" is pressed while that changes the page, since such faults lie at the end. */
export const MAX_ADVANCES = 10;

export const DRAW_WAIT_MS = 5_000;
/** A blank page has this long while its server has yet to answer it. */
export const SLOW_DRAW_WAIT_MS = 20_000;
/** A request for data that is older than this may be a long poll, so nothing waits for it. */
export const DATA_WAIT_MS = 3_000;
/** The page's own timers are waited for if they are due this soon after the first load, or after any other step. */
export const FIRST_TIMER_WAIT_MS = 3_000;
export const TIMER_WAIT_MS = 1_500;
export const MAX_RELOADS = 8;
/** Counted in the page's own processor time, so that a busy machine does not make a page seem to hang. */
export const HANG_CPU_MS = 10_000;
/** A page that takes longer than this without hanging gets no verdict. */
export const STALL_TIMEOUT_MS = 40_000;

export const MAX_PICTURES = 8;
export const MAX_AUDITS = 3;
export const MAX_ADVICE = 8;
export const MAX_PROBLEMS = 4;
export const MAX_OUTPUT_LENGTH = 3_900;
