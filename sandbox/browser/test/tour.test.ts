// The tour's verdicts on small apps, in one real browser.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { after, test } from "node:test";
import { launch } from "../src/chromium.ts";
import type { Check } from "../src/protocol.ts";
import { serve } from "../src/serve/mod.ts";
import { tour } from "../src/tour/tour.ts";
import { enterProject, type Files, html, requestFor, withServer } from "./projects.ts";

const browser = await launch();
after(() => browser.close());

async function judge(project: Files | string, budgetMs?: number): Promise<Check> {
  const files = typeof project === "string" ? { "index.html": html(project) } : project;
  enterProject(files);
  const request = requestFor(files);
  const app = await serve(request.serving);
  try {
    return await tour(browser, app, request, budgetMs);
  } finally {
    await app.stop();
  }
}

const BROKEN: [string, Files | string, RegExp][] = [
  [
    "a linked page throws",
    { "index.html": html('<a href="/two">Two</a>'), "two.html": html("<h1>Two</h1><script>\nnull.x</script>") },
    /desktop size.*\n1\. Open the front page\.\n2\. Follow the link "Two" to \/two\.\n\nUncaught TypeError.*\n {2}at two:3:6\n {4}3 \| null\.x/,
  ],
  [
    "the only button blanks the page",
    '<button onclick="this.remove()">Go</button>',
    /Press the button "Go"[^]*is blank/,
  ],
  [
    "a control in a dialog in the phone's menu rejects",
    `<style>@media (min-width: 600px) { #menu { display: none } }</style>
     <h1>App</h1><button id="menu" onclick="d.showModal()">Menu</button>
     <dialog id="d"><button onclick="d.close()">Close</button><button onclick="Promise.reject(new Error('no'))">Save</button></dialog>`,
    /phone size[^]*"Menu"[^]*"Save"[^]*\(in promise\) Error: no/,
  ],
  [
    "what a form saved breaks the next load",
    `<form onsubmit="event.preventDefault(); localStorage.note = this.note.value"><input name="note" required><button>Add</button></form>
     <button onclick="localStorage.clear()">Delete all</button><script>JSON.parse(localStorage.note ?? "1")</script>`,
    /Fill in the form[^]*Reload the page[^]*SyntaxError/,
  ],
  [
    "the last step goes off the end",
    `<p id="p">a</p><button onclick="p.textContent = ['a', 'b', 'c'][++at].trim()">Next</button><script>let at = 0</script>`,
    /4\. Press the button "Next"[^]*TypeError/,
  ],
  ["an error comes late", "<h1>App</h1><script>setTimeout(() => missing(), 700)</script>", /missing is not defined/],
  [
    "files are missing",
    '<h1>App</h1><img alt="" src="/src/assets/leek.svg"><link rel="stylesheet" href="/a.css"><script src="/code"></script>',
    /^(?=[^]*image \/src\/assets\/leek\.svg is missing)(?=[^]*stylesheet \/a\.css)(?=[^]*script \/code)/,
  ],
  [
    "static files call an API",
    "<h1>App</h1><script>fetch('/api/notes').catch(() => {})</script>",
    /GET \/api\/notes only got index\.html.*`start` script/,
  ],
  [
    "the API answers 500 behind a polite error",
    withServer(
      "<h1>Sorry</h1><script>fetch('/api')</script>",
      'if (request.url === "/api") { console.error("no such table"); return send(500); }',
    ),
    /answered 500 to GET \/api[^]*no such table/,
  ],
  [
    "the server dies",
    withServer(
      `<button onclick="fetch('/api').catch(() => {})">Go</button>`,
      'if (request.url === "/api") throw new Error("fatal");',
    ),
    /server ended \(exit code 1\)[^]*fatal/,
  ],
  [
    "a page behind the sign-up answers 500",
    withServer(
      '<form method="post" action="/join"><input type="email" required><input type="password" minlength="8" required><input type="checkbox" required><button>Join</button></form>',
      `if (request.url === "/join") return response.writeHead(303, { location: "/home", "set-cookie": "in=1" }).end();
       if (request.url === "/home") return send(200, '<a href="/logout">Sign out</a><a href="/notes">Notes</a>');
       if (request.url === "/logout") return response.writeHead(303, { location: "/", "set-cookie": "in=0" }).end();
       if (request.url === "/notes") return send(request.headers.cookie === "in=1" ? 500 : 401);`,
    ),
    /"Join"[^]*"Notes"[^]*500 to GET \/notes/,
  ],
  ["a link leads to a 404", withServer('<a href="/gone">Gone</a>'), /page \/gone does not exist/],
  [
    "a 401's body is read as the data",
    withServer(
      "<h1>App</h1><script>fetch('/api').then((r) => r.json()).then((notes) => notes.map(String))</script>",
      'if (request.url === "/api") return send(401, "{}");',
    ),
    /notes\.map is not a function/,
  ],
  [
    "an error page replaces the app",
    `<button onclick="try { null.x } catch (error) { console.error(error); document.body.innerHTML = '<h2>Unexpected Application Error!</h2>' }">Go</button>`,
    /error page has replaced the app[^]*TypeError/,
  ],
  ["the placeholder shows", "<h1>Your app will appear here</h1>", /placeholder/],
  ["it reloads itself", "<h1>App</h1><script>setTimeout(() => location.reload(), 50)</script>", /keeps reloading/],
  [
    "a press never returns",
    withServer('<button onclick="spin()">Go</button><script>\nfunction spin() { for (;;); }</script>'),
    /hangs[^]*3 \| function spin/,
  ],
];

for (const [name, project, expected] of BROKEN) {
  void test(`fails when ${name}`, async () => {
    const check = await judge(project);
    assert.equal(check.outcome, "failed", check.output);
    assert.match(check.output, expected);
    assert.doesNotMatch(check.output, /127\.0\.0\.1/);
    if (!check.output.includes("hangs") && !check.output.includes("reloading"))
      assert.ok(existsSync(`pictures/${check.picture}`));
  });
}

const buttons = (handlers: string[]) =>
  handlers.map((code, index) => `<button onclick="${code}">${"ABCDEFGHIJKL"[index]}!</button>`).join("");

const SOUND: [string, Files | string, RegExp][] = [
  [
    "dialogs, devices and other windows",
    buttons([
      "alert('a'); confirm('b'); prompt('c').trim(); onbeforeunload = () => true; localStorage.a = 1",
      "print(); window.open('').document.write('x')",
      "navigator.clipboard.writeText('a'); navigator.share({ text: 'a' })",
      "navigator.geolocation.getCurrentPosition(() => {}); Notification.requestPermission().then(() => new Notification('a'))",
      "navigator.mediaDevices.getUserMedia({ video: true }).then((s) => s.getTracks()[0].stop()); new AudioContext().resume()",
      "document.documentElement.requestFullscreen()",
      "const c = new AbortController(); fetch('/', { signal: c.signal }); c.abort()",
      "console.error(new Error('only logged'))",
      "location.href = 'mailto:a@example.com'",
    ]) + '<input type="file" aria-label="File"><a href="data:text/plain,a" download>Save</a>',
    /10 controls/,
  ],
  [
    "outside hosts",
    `<link rel="stylesheet" href="https://fonts.invalid/a.css"><script src="https://cdn.invalid/a.js"></script>
     <a href="https://other.invalid/">Other</a>${buttons(["location.href = 'https://signin.invalid/'", "Chart.draw()", "fetch('https://api.invalid/')"])}`,
    /3 controls.*api\.invalid, cdn\.invalid, fonts\.invalid/,
  ],
  [
    "refusals, streams and a server that has no network",
    withServer(
      `<a href="/admin">Admin</a>${buttons(["fetch('/me').then((r) => { throw new Error(r.status) })", "fetch('/none')", "fetch('/weather')"])}
       <script>new EventSource("/events")</script>`,
      `if (request.url === "/me" || request.url === "/admin") return send(401);
       if (request.url === "/weather") return send(502, "getaddrinfo ENOTFOUND weather.invalid");
       if (request.url === "/events") return response.writeHead(200, { "content-type": "text/event-stream" }).write(":\\n\\n");`,
    ),
    /4 controls/,
  ],
  [
    "a late canvas that never rests",
    `<script>setTimeout(() => { document.body.innerHTML = "<canvas></canvas><i></i>"; setInterval(() => (document.querySelector("i").innerHTML = "<b></b>"), 20) }, 600)</script><body>`,
    /1 control/,
  ],
  [
    "a picture whose address the tour typed",
    `<form onsubmit="event.preventDefault(); i.src = this.photo.value"><input name="photo" required><button>Show</button></form><img id="i" alt="">`,
    /2 controls/,
  ],
];

for (const [name, project, expected] of SOUND) {
  void test(`passes ${name}`, async () => {
    const check = await judge(project);
    assert.equal(check.outcome, "passed", check.output);
    assert.match(check.output, expected);
  });
}

void test("tries a few of a long list, and pictures and advises on what it saw", async () => {
  const rows = Array.from(
    { length: 20 },
    (_, n) => `<li><a href="#/item/${n}">Item ${n}</a><button>Like</button></li>`,
  );
  const check = await judge(`<ul style="width: 600px">${rows.join("")}</ul><img src="data:," width="9" height="9">`);
  assert.match(check.output, /4 pages/);
  assert.deepEqual(
    check.tried?.map(({ title }) => title),
    ["The front page", "/#/item/0", "The front page, on a phone"],
  );
  assert.ok(check.tried.every(({ picture }) => existsSync(`pictures/${picture}`)));
  assert.match(check.advice?.join("\n") ?? "", /phone size.*scrolls sideways[^]*image-alt/);
});

void test("names / in words when a visitor is first sent elsewhere", async () => {
  const check = await judge(`<h1>Books</h1><button onclick="history.pushState(null, '', '/')">Enter</button>
    <script>history.replaceState(null, "", "/welcome")</script>`);
  assert.deepEqual(
    check.tried?.map(({ title }) => title),
    ["The front page", "The front page, on a later visit", "The front page, on a phone"],
  );
});

void test("passes on what it saw when its time is up", async () => {
  const check = await judge('<button onclick="null.x">Go</button>', 0);
  assert.match(check.output, /0 controls.*limit of its time/);
});
