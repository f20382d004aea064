// The small projects that the tests preview, and what each test asks of one.

import assert from "node:assert/strict";

export const SECRET = "hush-hush-hush";

/** Its heading is on line 6, and its button throws on line 8. */
export const COMPONENT = `"use client";
import { useEffect, useState } from "react";
export default function App() {
  const [state, setState] = useState("cold");
  useEffect(() => setState("hydrated"), []);
  return (<main><h1>First words</h1>
    <button onClick={() => {
      throw new Error("clicked");
    }}>{state}</button>
  </main>);
}
`;

export function reactProject({ root = "", plugin = "@vitejs/plugin-react", config = "" } = {}) {
  return {
    [`${root}index.html`]: `<!doctype html>\n<div id="root"></div>\n<footer>Foot</footer>
      <script type="module" src="/src/main.jsx"></script>`,
    [`${root}src/main.jsx`]: `import { createRoot } from "react-dom/client";
      import App from "./App.jsx";
      createRoot(document.getElementById("root")).render(<App />);`,
    [`${root}src/App.jsx`]: COMPONENT.replace('"use client";', ""),
    "vite.config.js": `import react from "${plugin}";\nexport default { plugins: [react()], ${config} };`,
    "server/keys.js": `export const key = "${SECRET}";`,
  };
}

/** Points, throws, edits, breaks and mends `COMPONENT`. */
export async function assertComponentWorks(preview, file, route = "/") {
  await preview.open(route);
  await preview.shows("hydrated");
  await preview.until("the socket", () => preview.sockets.length > 0);
  assert.deepEqual([...new Set(preview.sockets)], [preview.host]);
  assert.deepEqual(await preview.errors(), []);
  assert.deepEqual(
    preview.consoleErrors.filter((text) => /hydrat/i.test(text)),
    [],
  );
  assert.equal(await preview.pick("h1"), `${file}:6`);

  const loads = await preview.loads();
  preview.edit(file, "First words", "Second words");
  await preview.shows("Second words");
  assert.equal(await preview.loads(), loads, "the page was reloaded");

  await preview.frame().click("main button");
  assert.equal(await preview.reports(/clicked/), `${file}:8`);
  preview.edit(file, "Second words", "Third words");
  await preview.isMended();
  await preview.shows("Third words");

  preview.edit(file, '"cold"', '"cold" oops');
  assert.equal(await preview.reports(/expect/i), `${file}:4`);
  preview.edit(file, " oops", "");
  await preview.isMended();
}

export async function assertHidden(preview, ...urls) {
  for (const url of urls) assert.doesNotMatch((await preview.get(url)).text, new RegExp(SECRET), url);
}
