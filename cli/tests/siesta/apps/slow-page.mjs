// An app whose page does not finish loading until `go` exists in npm's cache. Each load adds a byte to `loads` there.

import { appendFileSync, existsSync } from "node:fs";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

createServer(async (request, response) => {
  if (request.url !== "/slow.js") {
    return response.setHeader("content-type", "text/html").end('<script src="/slow.js"></script><h1>A slow page</h1>');
  }
  appendFileSync("/siesta/package-cache/loads", ".");
  while (!existsSync("/siesta/package-cache/go")) await sleep(50);
  response.setHeader("content-type", "text/javascript").end();
}).listen(process.env.PORT, process.env.HOST);
