// Frameworks that write their pages on Vite's server.

import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "./launcher.mjs";
import { assertHidden, SECRET } from "./projects.mjs";

for (const packages of ["newest", "oldest"]) {
  test(`SvelteKit, ${packages}`, async (t) => {
    const page = "src/routes/+page.svelte";
    const files = {
      "vite.config.js": `import { sveltekit } from "@sveltejs/kit/vite"; export default { plugins: [sveltekit()] };`,
      ...(packages === "oldest" && { "svelte.config.js": "export default {};" }),
      ".gitignore": ".svelte-kit",
      "src/app.html":
        "<!doctype html><html><head>%sveltekit.head%</head><body><div>%sveltekit.body%</div></body></html>",
      [page]: `<script>import { onMount } from "svelte";
        let state = "cold"; onMount(() => { state = "hydrated"; });
        function fail() { throw new Error("clicked"); }</script>
        <h1>First words</h1>
        <button on:click={fail}>{state}</button>`,
      "src/routes/broken/+page.svelte": "<h1>Mended</h1>",
      "src/routes/broken/+page.server.js": `export function load() {\n  throw new Error("${SECRET}");\n} // ${SECRET}`,
    };
    const preview = await launch(t, { packages, dev: "vite dev", files });
    await preview.open();
    await preview.shows("hydrated");
    assert.equal(await preview.pick("h1"), `${page}:4`);
    await preview.frame().click("button");
    assert.equal(await preview.reports(/clicked/), `${page}:3`);
    preview.edit(page, "First", "Second");
    await preview.shows("Second words");
    await preview.isMended();
    preview.edit(page, "<h1>", "<h1>{#oops}");
    assert.equal(await preview.reports(/expected/i), `${page}:4`);
    preview.edit(page, "{#oops}", "");
    await preview.isMended();

    await preview.open("/broken");
    // SvelteKit 1 prints the lines of the compiled code.
    assert.match(
      await preview.reports(/answered 500.*Error/),
      packages === "oldest" ? /broken.\+page/ : /broken.\+page.server.js:2$/,
    );
    const errorPage = await preview.frame().evaluate(() => fetch("/broken", { headers: { accept: "text/html" } }).then((it) => it.text()));
    assert.match(errorPage, /@siesta/);
    assert.ok(!decodeURIComponent(/data-facts="([^"]*)/.exec(errorPage)[1]).includes(SECRET));
    await assertHidden(preview, "/src/routes/broken/+page.server.js");
    preview.edit("src/routes/broken/+page.server.js", /throw .*/, "");
    await preview.shows("Mended");
    await preview.isMended();
  });
}

test("Astro", async (t) => {
  const page = "src/pages/index.astro";
  const picture = (text) => `<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><text>${text}</text></svg>`;
  const files = {
    [page]: `---\nconst words = "First words"; // ${SECRET}\n---\n<html><head></head><body>
      <h1>{words}</h1><button>Fail</button>
      <script>document.querySelector("button").onclick = () => {
        throw new Error("clicked");
      }; document.body.append("hydrated");</script></body></html>`,
    "src/logo.svg": picture("Logo"),
    "data/scan.svg": picture(SECRET),
    "src/server/keys.js": `export const key = "${SECRET}";`,
  };
  const preview = await launch(t, { packages: "newest", dev: "astro dev", files });
  await preview.open();
  await preview.shows("hydrated");
  await preview.frame().waitForSelector("astro-dev-toolbar", { state: "attached" });
  assert.equal(await preview.pick("h1"), `${page}:5`);
  await preview.frame().click("body > button");
  assert.equal(await preview.reports(/clicked/), `${page}:7`);
  preview.edit(page, '"First words"', "missing.words");
  assert.equal(await preview.reports(/missing is not defined/), `${page}:2`);
  preview.edit(page, "missing.words", '"Second words"');
  await preview.shows("Second words");
  await preview.isMended();
  assert.deepEqual([...new Set(preview.sockets)], [preview.host]);
  const asPicture = (file) => `/_image?f=svg&href=/@fs${preview.project}/${file}`;
  assert.match((await preview.get(asPicture("src/logo.svg"))).text, /Logo/);
  const scriptMap = `/${page}.map?astro&type=script&index=0&lang.ts`;
  await assertHidden(preview, "/src/server/keys.js", `/${page}?raw`, scriptMap, asPicture("data/scan.svg"));
});
