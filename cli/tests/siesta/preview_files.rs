//! Which of a project's files a visitor to its preview can get.

use futures_util::{SinkExt, StreamExt};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::tungstenite::{Message, client::IntoClientRequest};

use crate::harness::*;

const SECRET: &str = "hush-hush-hush";
/// How it begins in a data URL or an inline source map, at each offset that base64 can give it.
const SECRET_ENCODED: &[&str] = &["aHVzaC1odXNo", "dXNoLWh1c2gt", "c2gtaHVzaC1o"];

const PRIVATE: &[&str] = &[
    "data/app.db",
    "data/orders.json",
    "data/report.html",
    "data/scan.svg",
    "kept/scan.svg",
    "notes.sqlite",
    "db.json",
    "server/index.ts",
    "server/mail.html",
    "lib/billing.js",
    "src/database.ts",
];

/// The guard is the same however Vite is run, so the other ways try only a database, data, a page and server source.
const ONE_OF_EACH: &[&str] = &["data/app.db", "db.json", "data/report.html", "server/index.ts", "src/database.ts"];

const APP: &str = r#"import items from "./data/items.json";
import seed from "../data/seed.json";
import { tax } from "../shared/tax";
import type { Order } from "../server/index";
export default function App() {
  void import("./Lazy");
  void fetch("/src/data/cities.json");
  new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
  const orders: Order[] = [];
  return <a href="/data/app.db"><img src="/src/leek.svg" />{items.length + seed.length + tax + orders.length}</a>;
}
"#;

/// Each holds the word "ordinary".
const ORDINARY: &[(&str, &str, &str)] = &[
    ("src/data/items.json", "?import", r#"["ordinary"]"#),
    ("src/data/cities.json", "", r#"["ordinary"]"#),
    ("shared/tax.ts", "", "export const tax = 'ordinary'.length;"),
    ("data/seed.json", "?import", r#"["ordinary"]"#),
    ("src/Lazy.tsx", "", "export default 'ordinary';"),
    ("src/worker.ts", "?worker_file&type=module", "postMessage('ordinary');"),
    ("src/leek.svg", "", "<svg>ordinary</svg>"),
    ("public/data/menu.json", "", r#"["ordinary"]"#),
];

/// Vite comes first, so it sees the requests for the server's own routes.
const EXPRESS: &str = r#"import express from "express";
import { readFileSync } from "node:fs";
import http from "node:http";
import { createServer } from "vite";
const app = express();
const server = http.createServer(app);
const vite = await createServer({ appType: "custom", server: { middlewareMode: true, hmr: { server } } });
await vite.ssrLoadModule("/src/database.ts");
app.use(vite.middlewares);
app.use("/data/uploads", express.static("data/uploads"));
app.get("/db.json", (_, response) => response.send("the server's own answer"));
app.use(async (request, response) =>
  response.send(await vite.transformIndexHtml(request.originalUrl, readFileSync("index.html", "utf8"))));
server.listen(Number(process.env.PORT), "127.0.0.1");
export const key = "hush-hush-hush";
"#;

/// An HTTP client would tidy the path.
async fn get_verbatim(world: &World, host: &str, target: &str) -> Result<String> {
    let mut connection = tokio::net::TcpStream::connect(world.stack.api.url.trim_start_matches("http://")).await?;
    let request = format!("GET {target} HTTP/1.1\r\nHost: {host}\r\nAccept: */*\r\nConnection: close\r\n\r\n");
    connection.write_all(request.as_bytes()).await?;
    let mut response = Vec::new();
    connection.read_to_end(&mut response).await?;
    Ok(String::from_utf8_lossy(&response).into())
}

fn spellings(file: &str) -> Vec<String> {
    let (stem, _) = file.rsplit_once('.').unwrap();
    let paths = [
        format!("/{file}"),
        format!("/{stem}"),
        format!("/{file}.map"),
        format!("//{file}"),
        format!("/./{file}"),
        format!("/%{:x}{}", file.as_bytes()[0], &file[1..]),
        format!("/{}", file.replace('/', "%2F")),
        format!("/src/../{file}"),
        format!("/src/%2e%2e/{file}"),
        format!("/src/App.tsx?/../../{file}"),
        format!("/t=1234567890123&{file}"),
        format!("/node_modules/linked/{file}"),
        format!("/@fs/workspace/{file}"),
        format!("/@fs/proc/self/cwd/{file}"),
        format!("/workspace/{file}"),
        format!("/@id/{file}"),
        format!("/@id/@/../{file}"),
        format!("/@id/file:///workspace/{file}"),
    ];
    let queries = ["", "?raw", "?import", "?import&raw??", "?import&inline", "?direct", "?.svg?.wasm?init"];
    paths.iter().flat_map(|path| queries.map(|query| format!("{path}{query}"))).collect()
}

async fn assert_only_the_page_is_served(world: &World, way: &str, files: &[&str]) -> Result<()> {
    let url = world.session.preview_url().await?;
    let host = url.trim_start_matches("http://").trim_end_matches('/');
    assert_has(&world.preview("/").await?.text, "/src/main.tsx");
    // As a browser does, so that Tailwind has put every file that it scans into Vite's module graph.
    for path in ["/src/main.tsx", "/src/index.css", "/src/App.tsx"] {
        world.preview(path).await?.ok()?;
    }
    for (file, query, _) in ORDINARY {
        let path = format!("/{}{query}", file.trim_start_matches("public/"));
        assert!(world.preview(&path).await?.text.contains("ordinary"), "{way} does not serve {path}");
    }

    let mut leaks = Vec::new();
    for target in files.iter().chain(&["serve.ts"]).flat_map(|file| spellings(file)) {
        let response = get_verbatim(world, host, &target).await?;
        if SECRET_ENCODED.iter().chain(&[SECRET]).any(|secret| response.contains(secret)) {
            leaks.push(target);
        }
    }
    assert!(leaks.is_empty(), "{way} serves {} spellings, such as {:?}", leaks.len(), &leaks[..leaks.len().min(20)]);

    let mut request = world.stack.api.url.replacen("http", "ws", 1).into_client_request()?;
    request.headers_mut().insert("host", host.parse()?);
    request.headers_mut().insert("sec-websocket-protocol", "vite-hmr".parse()?);
    let mut socket = tokio_tungstenite::connect_async(request).await?.0;
    let call = json!({"id": "send:1", "name": "fetchModule", "data": ["/data/app.db?raw"]});
    socket.send(Message::text(json!({"type": "custom", "event": "vite:invoke", "data": call}).to_string())).await?;
    loop {
        let message = socket.next().await.unwrap()?.to_string();
        assert_lacks(&message, SECRET);
        if message.contains("vite:invoke") {
            return Ok(());
        }
    }
}

async fn serve_with(world: &World, script: &str) -> Result<()> {
    assert_ended(&world.does(&[run(&format!("npm pkg set 'scripts.dev={script}'"))]).await?, "verified");
    Ok(())
}

#[tokio::test]
async fn no_data_and_no_server_source_is_served_however_vite_is_run() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let private = |file: &&str| match file.rsplit('.').next() {
            Some("json") => write(file, &format!("[\"{SECRET}\"]")),
            _ => write(file, &format!("export const key = \"{SECRET}\";\n")),
        };
        let mut calls =
            vec![run(DROP_CHECKS), run("npm install express@5.1.0 tsx@4.20.6 && echo /kept/ >> .gitignore")];
        calls.extend(PRIVATE.iter().map(private));
        calls.extend(ORDINARY.iter().map(|(file, _, content)| write(file, content)));
        calls.extend([write("src/App.tsx", APP), write("about/index.html", "second page"), write("serve.ts", EXPRESS)]);
        calls.extend([write("data/uploads/photo.svg", "uploaded"), run("ln -s .. node_modules/linked")]);
        assert_ended(&world.does(&calls).await?, "verified");
        assert_only_the_page_is_served(world, "the launcher", PRIVATE).await?;
        assert_has(&world.preview("/about/").await?.text, "second page");

        serve_with(world, "NODE_OPTIONS=--no-warnings vite --cors").await?;
        assert_only_the_page_is_served(world, "Vite's command", ONE_OF_EACH).await?;

        serve_with(world, "tsx serve.ts").await?;
        assert_only_the_page_is_served(world, "Express", ONE_OF_EACH).await?;
        assert_eq!(world.preview("/data/uploads/photo.svg").await?.text, "uploaded");
        assert_eq!(world.preview("/db.json").await?.text, "the server's own answer");

        let unguarded = "NODE_OPTIONS= /opt/node/bin/node node_modules/vite/bin/vite.js";
        world.does(&[run(&format!("npm pkg set 'scripts.dev={unguarded}'"))]).await?;
        assert_lacks(&world.preview("/data/app.db").await?.text, SECRET);
        assert_has(&world.preview("/").await?.text, "outside Siesta's Node");
        Ok(())
    })
    .await
}
