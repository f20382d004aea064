// An app that keeps notes in SQLite. `/add?TEXT` answers once the note is stored.

import { mkdirSync } from "node:fs";
import { createServer } from "node:http";
import { DatabaseSync } from "node:sqlite";

function add(text) {
  mkdirSync("data", { recursive: true });
  const database = new DatabaseSync("data/app.db");
  database.exec("CREATE TABLE IF NOT EXISTS notes (text)");
  database.prepare("INSERT INTO notes VALUES (?)").run(text);
  database.close();
}

createServer((request, response) => {
  const [path, text] = request.url.split("?");
  if (path === "/add") add(text);
  response.setHeader("content-type", "text/html").end(path === "/add" ? "Added" : "<h1>Notes</h1>");
}).listen(process.env.PORT, process.env.HOST);
