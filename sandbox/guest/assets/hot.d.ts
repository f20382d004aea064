// What Vite adds to the modules that it serves to the page.
interface ImportMeta {
  readonly hot?: import("vite").ViteHotContext;
}
