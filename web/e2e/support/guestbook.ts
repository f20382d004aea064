// The smallest app with a server and a database. It needs no packages, so its release is one file.

import type { Part } from "./ScriptedModel";
import { run, writeFile } from "./scripts";

export const GUESTBOOK_ERROR = "The guestbook is out of ink";

/** `/sign?name=` adds a guest, `/broken` logs an error, and every page lists the guests. */
export function writeGuestbook(migration = ""): Part {
  return writeFile(
    "server.js",
    `import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";

const db = new DatabaseSync(join(process.env.DATA_DIR, "app.db"));
db.exec("PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL");
db.exec("CREATE TABLE IF NOT EXISTS guests (name TEXT); ${migration}");

createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://app");
  if (pathname === "/sign") db.prepare("INSERT INTO guests (name) VALUES (?)").run(searchParams.get("name"));
  if (pathname === "/broken") {
    console.error(new Error("${GUESTBOOK_ERROR}"));
    return response.writeHead(500).end("Sorry");
  }
  const names = db.prepare("SELECT name FROM guests").all().map(({ name }) => name.replaceAll("<", "&lt;"));
  response.setHeader("Content-Type", "text/html; charset=utf-8");
  response.end('<!doctype html><html lang="en"><title>Guestbook</title><h1>Guestbook</h1><p>' + names.join(", "));
}).listen(Number(process.env.PORT), process.env.HOST);
`,
  );
}

/** Makes `server.js` the app, and empties the template's slow checks. The lock file still matches. */
export const SERVE_GUESTBOOK = run(
  `node -e '
const manifest = JSON.parse(fs.readFileSync("package.json"));
for (const name in manifest.scripts) manifest.scripts[name] = "";
manifest.scripts.dev = manifest.scripts.start = "node server.js";
manifest.siesta = { files: ["server.js"] };
fs.writeFileSync("package.json", JSON.stringify(manifest, null, 2));
'`,
);
