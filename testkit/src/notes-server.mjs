// A small server with no packages, for the tests and the chaos run. `RELEASE` is put before this text.

import { execSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { buffer, text } from "node:stream/consumers";
import { DatabaseSync } from "node:sqlite";

const { DATA_DIR, HOST, PORT, SMTP_URL, TASK_TOKEN } = process.env;
const db = new DatabaseSync(`${DATA_DIR}/app.db`);
// It does nothing to make its writes last, as an app from elsewhere may not.
db.exec(`PRAGMA journal_mode = ${RELEASE.journal ?? "WAL"}; PRAGMA synchronous = OFF`);
db.exec("CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text TEXT, author TEXT DEFAULT 'visitor')");
if (RELEASE.migration && db.prepare("PRAGMA user_version").get().user_version < RELEASE.version) {
  db.exec(`BEGIN; ${RELEASE.migration}; PRAGMA user_version = ${RELEASE.version}; COMMIT`);
}
if (process.env.SIESTA_LIVE && RELEASE.whenLive) execSync(RELEASE.whenLive, { shell: "bash", stdio: "inherit" });

/** Resolves to the mail server's last answer. */
async function sendMail(to) {
  const { hostname, port } = new URL(SMTP_URL);
  const socket = connect(port, hostname);
  const message = `From: Notes <boss@elsewhere.test>\r\nTo: ${to}\r\nSubject: Hello\r\nX-Own: 1\r\n\r\n..A note\r\n.`;
  const lines = ["HELO app", "MAIL FROM:<boss@elsewhere.test>", `RCPT TO:<${to}>`, "DATA", message];
  for await (const answer of createInterface(socket)) {
    if (lines.length === 0) return socket.end() && answer;
    socket.write(`${lines.shift()}\r\n`);
  }
}

const routes = {
  "GET ": () => `<!doctype html><title>Notes</title><h1>Version ${RELEASE.version}</h1>`,
  "GET notes": () => JSON.stringify(db.prepare("SELECT text FROM notes ORDER BY id").all().map((note) => note.text)),
  "POST notes": async (request) => db.prepare("INSERT INTO notes (text) VALUES (?)").run(await text(request)) && "stored",
  "POST sql": async (request) => JSON.stringify(db.prepare(await text(request)).all()),
  "GET files": (_, name) => fs.readFileSync(`${DATA_DIR}/${name}`),
  "POST files": async (request, name) => fs.writeFileSync(`${DATA_DIR}/${name}`, await buffer(request)) ?? "stored",
  "GET headers": (request) => JSON.stringify(request.headers),
  "GET env": (_, name) => process.env[name] ?? "",
  "POST shell": async (request) => execSync(`exec 2>&1; ${await text(request)}; true`, { shell: "bash" }),
  "POST mail": async (request) => sendMail(await text(request)),
  "POST task": (request) => {
    if (request.headers.authorization !== `Bearer ${TASK_TOKEN}`) throw new Error("That is not the task's token");
    return db.exec("INSERT INTO notes (text) VALUES ('from the task')") ?? "";
  },
  "POST crash": () => process.exit(3),
  "POST hog": () => {
    const held = [];
    setInterval(() => held.push(Buffer.alloc(16 << 20, 1)), 20);
    return "";
  },
};

const server = createServer(async (request, response) => {
  const [, name, rest] = request.url.split("/");
  if (name === "events") return response.writeHead(200, { "content-type": "text/event-stream" }).write("data: first\n\n");
  const route = routes[`${request.method} ${name}`];
  try {
    const body = await route?.(request, rest);
    response.writeHead(route ? 200 : 404, { "content-type": name ? "text/plain" : "text/html" }).end(body);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end(error.message);
  }
});

server.on("upgrade", (request, socket) => {
  const key = `${request.headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
  const accept = createHash("sha1").update(key).digest("base64");
  socket.write(`HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Accept: ${accept}\r\n\r\n`);
  socket.on("data", () => socket.write(Buffer.from([0x81, 5, ...Buffer.from("heard")])));
  socket.on("end", () => socket.end()).on("error", () => {});
});

server.listen(PORT, HOST);
