// The features of Chromium that only cost time when a program drives it.

/** Even a headless window loads these pages for its address bar, which takes a second of processor time. */
export const ADDRESS_BAR_POPUPS = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup"];
/** Chromium heeds only the last `--disable-features`, so Playwright's own choices for Linux have to be repeated. */
export const PLAYWRIGHT_DISABLES = [
  "AimEnabled",
  "AvoidCorsURLLoaderRestartOnRedirect",
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "HttpsFirstBalancedModeAutoEnable",
  "HttpsUpgrades",
  "LensOverlay",
  "MediaRouter",
  "NetworkTimeServiceQuerying",
  "OptimizationHints",
  "PaintHolding",
  "PreconnectToSearch",
  "SuppressFullscreenFromUnfocusedView",
  "ThirdPartyStoragePartitioning",
];
/** Chromium otherwise keeps a process ready for a next tab, and starts a new frame for each load. */
const SPARE_WORK = ["SpareRendererForSitePerProcess", "RenderDocument", "Translate"];

export const DISABLE_FEATURES = `--disable-features=${[...PLAYWRIGHT_DISABLES, ...ADDRESS_BAR_POPUPS, ...SPARE_WORK].join()}`;
