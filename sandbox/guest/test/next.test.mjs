import assert from "node:assert/strict";
import { test } from "node:test";
import { launch } from "./launcher.mjs";
import { assertComponentWorks, COMPONENT } from "./projects.mjs";

const files = {
  "next.config.mjs": "export default { allowedDevOrigins: [] };",
  "pages/old.jsx": COMPONENT,
  "app/layout.jsx": "export default ({ children }) => <html><body>{children}</body></html>;",
  "app/(home)/App.jsx": COMPONENT,
  "app/(home)/page.jsx": `import App from "./App.jsx";
export default function Page() {
  const words = "From the server";
  return <div><h2>{words}</h2><App /></div>;
}`,
};

for (const [packages, dev] of [
  ["newest", "next dev --turbopack"],
  ["oldest", "next dev"],
]) {
  test(`${dev}, ${packages}`, async (t) => {
    const preview = await launch(t, { packages, dev, files });
    // The React in the App Router of Next.js 14 records no sources.
    if (packages === "oldest") await assertComponentWorks(preview, "pages/old.jsx", "/old");
    else await assertComponentWorks(preview, "app/(home)/App.jsx");

    const page = "app/(home)/page.jsx";
    await preview.open();
    await preview.shows("hydrated");
    if (packages !== "oldest") assert.equal(await preview.pick("h2"), `${page}:4`);
    preview.edit(page, '"From the server"', "missing.words");
    assert.equal(await preview.reports(/missing is not defined/), `${page}:3`);
    await preview.open();
    assert.equal(await preview.reports(/missing is not defined/), `${page}:3`);
    preview.edit(page, "missing.words", '"Mended"');
    await preview.shows("Mended");
    await preview.isMended();
    assert.equal((await preview.get(`/__nextjs_source-map?filename=${preview.project}/${page}`)).text, "");
  });
}
