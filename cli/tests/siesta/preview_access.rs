//! An app's address: what it can do to Siesta from there, and how it is replaced and ends.

use futures_util::StreamExt;
use reqwest::RequestBuilder;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;

use crate::harness::*;

const CONFIG: &str = r#"export default {
  plugins: [{ name: "routes", configureServer(server: any) {
    server.middlewares.use("/stream", (_: any, response: any) => response.write("begun"));
    server.middlewares.use("/cookies", (_: any, response: any) => {
      response.setHeader("set-cookie", ["login=1; Path=/; dOmain = siesta.localhost; HttpOnly", "siesta_1=theirs"]);
      response.setHeader("clear-site-data", '"*"').end();
    });
  } }],
};
"#;
const CHROMIUM: &str = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/156.0.0.0 Safari/537.36";
const SAFARI: &str = "Mozilla/5.0 (Macintosh) AppleWebKit/605.1.15 Version/18.0 Safari/605.1.15";

async fn status(api: &Api, url: &str) -> Result<u16> {
    Ok(Answer::to(api.preview(url, "/")).await?.status)
}

/// Opens a socket and a stream at the address. The future ends once the server has closed both.
async fn held_open(api: &Api, url: &str) -> Result<impl Future<Output = Result<()>> + use<>> {
    let mut request = api.url.replacen("http", "ws", 1).into_client_request()?;
    request.headers_mut().insert("host", url.trim_start_matches("http://").trim_end_matches('/').parse()?);
    request.headers_mut().insert("sec-websocket-protocol", "vite-hmr".parse()?);
    let mut socket = tokio_tungstenite::connect_async(request).await?.0;
    assert_has(socket.next().await.unwrap()?.to_text()?, "connected");
    let stream = api.preview(url, "/stream").send().await?.error_for_status()?;
    Ok(async move {
        assert!(!stream.text().await.unwrap_err().is_timeout(), "the stream is still open");
        let drained = async { while socket.next().await.is_some_and(|message| message.is_ok()) {} };
        Ok(tokio::time::timeout(std::time::Duration::from_secs(60), drained).await?)
    })
}

#[tokio::test]
async fn it_stops_with_its_disabled_owner_open_connections_included() -> Result<()> {
    with_up(&[INVITE, NO_BROWSER], async |world| {
        let admin = &world.stack.api;
        let owner = admin.invite("owner@example.test").await?;
        let account = format!("/api/admin/users/{}", owner.get("/api/me").await?.json["userId"].as_str().unwrap());
        let session = owner.create_project().await?;
        world.model.will_do(&[run(DROP_CHECKS), write("vite.config.ts", CONFIG)]);
        assert_ended(&session.job("Do it").await?, "verified");
        let url = session.preview_url().await?;
        let closed = held_open(admin, &url).await?;

        admin.call(Method::PATCH, &account, json!({"disabled": true})).await?.ok()?;
        assert_eq!(status(admin, &url).await?, 404);
        closed.await?;
        admin.call(Method::PATCH, &account, json!({"disabled": false})).await?.ok()?;
        assert_eq!(status(admin, &url).await?, 200);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_previews_and_a_sites_address_can_be_replaced() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let (api, id) = (&world.stack.api, &*world.session.id);
        let build = "npm pkg set 'scripts.build=mkdir -p dist && cp index.html dist'";
        assert_ended(&world.does(&[run(DROP_CHECKS), run(build), write("vite.config.ts", CONFIG)]).await?, "verified");
        let leaked = world.session.preview_url().await?;
        let closed = held_open(api, &leaked).await?;
        let url = world.siesta(&["new-address", id]).await?.trim().to_owned();
        assert_eq!((status(api, &leaked).await?, status(api, &url).await?), (404, 200));
        assert_eq!(world.session.log().await?.last_text("preview.ready", "url"), url);
        closed.await?;
        let outside_the_parent = |url: &str| url.replace(".siesta.localhost", ".localhost");
        assert_ne!(outside_the_parent(&url), url);
        assert_eq!(status(api, &outside_the_parent(&url)).await?, 200);
        assert_eq!(status(api, &outside_the_parent(&leaked)).await?, 404);

        // Each new address restarts the dev server, and a visitor who comes at once waits for that.
        for _ in 0..3 {
            let next = world.session.post("/preview/address", json!({})).await?.ok()?;
            assert_eq!(status(api, next["url"].as_str().unwrap()).await?, 200);
        }

        let leaked = world.siesta(&["publish", id]).await?.lines().last().unwrap().to_owned();
        assert_eq!(leaked[39..], api.url.replace("http://127.0.0.1", ".localhost") + "/");
        let site = world.siesta(&["new-address", id, "--site"]).await?.trim().to_owned();
        assert_eq!((status(api, &leaked).await?, status(api, &site).await?), (404, 200));
        assert_eq!(world.session.log().await?.last_text("site.published", "url"), site);
        assert_eq!(api.get(&format!("/api/projects/{}/site", world.session.project)).await?.json["url"], site);

        assert_eq!(world.session.ask("/close").await?, 204);
        let next = world.session.post("/preview/address", json!({})).await?.ok()?;
        assert_eq!(world.session.get("").await?.json["previewUrl"], Value::Null);
        assert_eq!(world.session.ask("/open").await?, 202);
        assert_eq!(next["url"], world.session.preview_url().await?);
        Ok(())
    })
    .await
}

/// As Chromium sends it. `from` is how the page that caused it is related to `host`.
fn in_browser(api: &Api, host: &str, path: &str, from: &str, destination: &str) -> RequestBuilder {
    let request = api.http.get(format!("{}{path}", api.url)).header("host", host).header("user-agent", CHROMIUM);
    request.header("sec-fetch-site", from).header("sec-fetch-dest", destination)
}

fn cookie_of(answer: &Answer) -> &str {
    answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap()
}

#[tokio::test]
async fn a_browser_is_moved_beside_the_previews_where_an_app_cannot_touch_its_cookie() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let api = &world.stack.api;
        let loopback = api.url.trim_start_matches("http://");
        let home = &loopback.replace("127.0.0.1", "siesta.localhost");
        let typed = |host: &str, path: &str| in_browser(api, host, path, "none", "document");
        let link = format!("/signin?token={}", api.token);
        for host in [loopback, &loopback.replace("127.0.0.1", "localhost")] {
            let moved = Answer::to(typed(host, &link)).await?;
            assert_eq!(moved.headers["location"], format!("http://{home}{link}"));
        }
        let program = || api.http.get(format!("{}/", api.url));
        let safari = program().header("user-agent", SAFARI).header("sec-fetch-dest", "document");
        for stays in [program(), safari, typed(loopback, "/").header("x-forwarded-for", "192.0.2.1")] {
            assert!(!Answer::to(stays).await?.headers.contains_key("location"));
        }

        // A browser that was signed in at 127.0.0.1 takes its sign-in along.
        let earlier = api.get(&link).await?;
        let moved = Answer::to(typed(loopback, "/account?tab=2").header("cookie", cookie_of(&earlier))).await?;
        assert!(cookie_of(&moved).ends_with('='));
        let onward = moved.headers["location"].to_str()?.split_once(home).unwrap().1;
        assert_lacks(onward, cookie_of(&earlier).split_once('=').unwrap().1);
        let arrived = Answer::to(typed(home, onward)).await?;
        assert_eq!(arrived.headers["location"], format!("http://{home}/account?tab=2"));
        let cookie = cookie_of(&arrived);
        assert!(cookie.starts_with("__Host-"));

        let me = |from: &str, cookies: &str| {
            Answer::to(in_browser(api, home, "/api/me", from, "empty").header("cookie", cookies.as_bytes()))
        };
        assert_eq!(me("same-origin", &format!("name=Zoë; {cookie}")).await?.status, 200);
        assert_problem(&me("same-site", cookie).await?, 403, "cross_origin", "another site");
        for lookalike in ["", "%5F_Host-", "__host-", "\u{2000}__Host-"] {
            assert_eq!(me("same-origin", &cookie.replace("__Host-", lookalike)).await?.status, 401);
        }
        for destination in ["image", "iframe", "document"] {
            let by_the_app = in_browser(api, home, &link, "same-site", destination).header("cookie", cookie);
            assert!(!Answer::to(by_the_app).await?.headers.contains_key("set-cookie"));
        }

        world.does(&[run(DROP_CHECKS), write("vite.config.ts", CONFIG)]).await?;
        let headers = world.preview("/cookies").await?.headers;
        let all = |name: &str| headers.get_all(name).iter().map(|value| value.to_str().unwrap()).collect::<Vec<_>>();
        assert_eq!(all("set-cookie"), ["login=1; Path=/; HttpOnly"]);
        assert_eq!(all("clear-site-data"), [r#""storage""#, r#""cache""#]);
        Ok(())
    })
    .await
}
