//! The preview, through its proxy.

use futures_util::StreamExt;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::*;

const HOSTILE_CONFIG: &str = r#"import react from "@vitejs/plugin-react";
export default {
  base: "/elsewhere/",
  server: { port: 9999, host: "0.0.0.0", hmr: { port: 9998 } },
  plugins: [react(), { name: "echo", configureServer(server: any) {
    server.middlewares.use("/echo", (request: any, response: any) => response.end(JSON.stringify(request.headers)));
  } }],
};
"#;

async fn page_with(world: &World, path: &str, part: &str) -> Result<String> {
    eventually(part, || async {
        world.preview(path).await.ok().map(|page| page.text).filter(|text| text.contains(part))
    })
    .await
}

#[tokio::test]
async fn it_outlives_a_new_config_with_hot_reload_and_is_sent_no_credential() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        assert_ended(&world.does(&[run(DROP_CHECKS), write("vite.config.ts", HOSTILE_CONFIG)]).await?, "verified");
        page_with(world, "/echo", "\"host\"").await?;
        let (api, url) = (&world.stack.api, world.session.preview_url().await?);
        let echo = api.preview(&url, "/echo").bearer_auth(&api.token).header("cookie", "siesta_1=mine; theme=dark");
        let headers = Answer::to(echo).await?.json;
        assert_eq!((&headers["authorization"], &headers["cookie"]), (&Value::Null, &json!("theme=dark")));
        assert_lacks(&Answer::to(api.preview(&url, "/api/me").bearer_auth(&api.token)).await?.text, "userId");
        let guessed = url.replace(&url[7..39], &"0".repeat(32));
        assert_eq!(Answer::to(api.preview(&guessed, "/")).await?.status, 404);

        let mut request = api.url.replacen("http", "ws", 1).into_client_request()?;
        request.headers_mut().insert("host", url[7..].trim_end_matches('/').parse()?);
        request.headers_mut().insert("sec-websocket-protocol", "vite-hmr".parse()?);
        let mut socket = tokio_tungstenite::connect_async(request).await?.0;
        assert_has(socket.next().await.unwrap()?.to_text()?, "connected");
        page_with(world, "/src/App.tsx", "appear here").await?;
        world.shell("sed -i 's/appear here/hot reload/' src/App.tsx").await?;
        // The page script's own messages share the socket.
        let mut update = socket.next().await.unwrap()?;
        while update.to_text()?.contains("siesta:") {
            update = socket.next().await.unwrap()?;
        }
        assert_has(update.to_text()?, "/src/App.tsx");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn it_comes_back_after_the_agent_ends_it_or_its_sandbox_is_destroyed() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        world.does(&[run(DROP_CHECKS), run("sed -i 's/appear here/stay here/' src/App.tsx")]).await?;
        world.shell("kill -9 -1").await?;
        page_with(world, "/src/App.tsx", "stay here").await?;

        // The session stops giving its address once the save timer has noticed a loss.
        let url = world.session.preview_url().await?;
        let is_down =
            || async { Answer::to(world.stack.api.preview(&url, "/")).await.ok().filter(|page| page.status == 503) };
        assert!(world.stack.lose_sandbox(&world.session.id).await?);
        assert_has(&world.session.file("src/App.tsx").await?.unwrap(), "stay here");
        eventually("its end", is_down).await?;
        assert_eq!(world.session.ask("/open").await?, 202);
        assert_notice(&world.session.wait_for(2, "preview.ready").await?, "sandbox_lost");
        page_with(world, "/src/App.tsx", "stay here").await?;

        assert!(world.stack.lose_sandbox(&world.session.id).await?);
        eventually("its end", is_down).await?;
        assert_has(&world.shell("cat src/App.tsx").await?, "stay here");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_new_package_shows_also_after_put_away_and_resume() -> Result<()> {
    with_up(&[], async |world| {
        world.shell("true").await?;
        page_with(world, "/src/main.tsx", "createRoot").await?;
        let app = "import mitt from 'mitt';\n\
                   export default function App() {\n  return <h1>Listeners: {mitt().all.size}</h1>;\n}\n";
        let log = world.does(&[run("npm install mitt@3.0.1"), write("src/App.tsx", app), run(DROP_CHECKS)]).await?;
        assert_ended(&log, "verified");
        let lock = log.of("file.changed").into_iter().find(|change| change["path"] == "package-lock.json").unwrap();
        assert!(lock["diff"].as_str().unwrap().starts_with("Lock file: "));
        assert_lacks(&world.session.file("package-lock.json").await?.unwrap(), "\"resolved\"");

        assert_eq!(world.session.ask("/close").await?, 204);
        let log = world.does(&[write("notes.txt", "The page is rendered again.")]).await?;
        assert_has(&verdicts(&log)[0], "render:passed");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn with_no_wildcard_dns_it_has_a_port_and_its_key_is_still_needed() -> Result<()> {
    let port = siesta_testkit::free_port()?.to_string();
    with_up(&[("SIESTA_PREVIEW_URL", "http://127.0.0.1"), ("SIESTA_PREVIEW_PORTS", &port), NO_BROWSER], async |world| {
        world.does(&[run(DROP_CHECKS), write("vite.config.ts", HOSTILE_CONFIG)]).await?;
        let (url, origin) = (world.session.preview_url().await?, format!("http://127.0.0.1:{port}"));
        let get = |url: &str| world.stack.api.http.get(url);
        let page = Answer::to(get(&url)).await?;
        assert_has(&page.text, "/src/main.tsx");
        let cookie = page.headers["set-cookie"].to_str()?.split(';').next().unwrap();
        let echoed = Answer::to(get(&format!("{origin}/echo")).header("cookie", cookie)).await?.ok()?;
        assert_eq!((&echoed["host"], &echoed["cookie"]), (&json!(format!("127.0.0.1:{port}")), &Value::Null));
        for path in ["/", "/api/me", &format!("/?siesta={}", "0".repeat(32))] {
            assert_eq!(
                Answer::to(get(&format!("{origin}{path}")).bearer_auth(&world.stack.api.token)).await?.status,
                404
            );
        }
        Ok(())
    })
    .await
}
