// Serves the client's build. In development Vite does that.

import { readFileSync } from "node:fs";
import path from "node:path";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";

export function pagesIn(folder: string): Hono {
  const frontPage = readFileSync(path.join(folder, "index.html"), "utf8");

  return new Hono()
    .use(async (c, next) => {
      await next();
      // An asset has a hash in its name, so it never changes.
      const isAsset = c.res.ok && c.req.path.startsWith("/assets/");
      c.header("cache-control", isAsset ? "public, max-age=31536000, immutable" : "no-cache");
      c.header("x-content-type-options", "nosniff");
    })
    .get("*", serveStatic({ root: folder }), (c) => {
      // A page's path may have a dot in it too, but then the browser asks for HTML.
      const isFile = path.extname(c.req.path) !== "" && !c.req.header("accept")?.includes("text/html");
      return isFile || c.req.path.startsWith("/assets/") ? c.text("Not found", 404) : c.html(frontPage);
    });
}
