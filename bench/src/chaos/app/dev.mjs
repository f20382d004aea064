// Stores a row for `POST /rows/NAME`, lists them for `GET /rows`, and answers anything else with a page.

import { createServer } from "node:http";
import { readAll, store } from "./rows.mjs";

const PAGE = "<!doctype html><title>Rows</title><h1>Rows</h1>";

function answer({ method, url }) {
  if (method === "POST" && url.startsWith("/rows/")) return ["text/plain", store(url.slice("/rows/".length))];
  if (url === "/rows") return ["application/json", JSON.stringify(readAll())];
  return ["text/html", PAGE];
}

createServer((request, response) => {
  try {
    const [type, body] = answer(request);
    response.writeHead(200, { "content-type": type }).end(body);
  } catch (error) {
    response.writeHead(500).end(String(error));
  }
}).listen(process.env.PORT, process.env.HOST);
