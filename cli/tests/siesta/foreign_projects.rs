//! Projects that were made elsewhere: what they come with, what they need, and how they are built and served.

use crate::{harness::*, imports::finished};

/// Each `var` in src/ is an error.
const LINT: &str = r#"! grep -rn 'var ' src | sed -E 's/^([^:]+:[0-9]+):.*/\1:1 error no-var/' | grep ."#;

/// It refuses a request from another origin and any frame, as frameworks' servers do.
const STRICT_SERVER: &str = r#"
if (process.env.PREVIEW_PORT && require("fs").existsSync("dislikes-the-launcher")) process.exit(1);
require("http").createServer(({ url, headers }, response) => {
  if (headers.origin && new URL(headers.origin).host !== headers.host) return response.writeHead(403).end();
  if (url === "/old") return response.writeHead(302, { location: `http://localhost:${process.env.PORT}/new` }).end();
  response.setHeader("x-frame-options", "DENY");
  response.setHeader("content-security-policy", "img-src 'self'; frame-ancestors 'none'");
  response.end(url);
}).listen(process.env.PORT);
"#;

async fn import(world: &World, files: &[(&str, &str)]) -> Result<Answer> {
    let files: Vec<_> = files.iter().map(|(path, text)| (*path, text.as_bytes())).collect();
    crate::imports::import(world, crate::imports::zip_of(&files)?).await
}

async fn publish(world: &World, session: &Session) -> Result<String> {
    let log = session.finish(&session.post("/publish", json!({})).await?.job_id()?).await?;
    anyhow::ensure!(log.of("turn.failed").is_empty(), "{}", log.tail());
    Ok(world.stack.api.get(&format!("/api/projects/{}/site", session.project)).await?.json["url"]
        .as_str()
        .unwrap()
        .into())
}

fn old_failures(log: &Log) -> Vec<&str> {
    let checks = log.all("verification.completed", "checks").pop().unwrap().as_array().unwrap();
    checks.iter().filter(|check| check["isOldFailure"] == true).map(|check| check["name"].as_str().unwrap()).collect()
}

fn notice<'a>(log: &'a Log, code: &str) -> &'a str {
    let found = log.of("system.notice").into_iter().find(|notice| notice["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} notice in:\n{}", log.tail()))["text"].as_str().unwrap()
}

#[tokio::test]
async fn what_failed_at_import_costs_no_repair_and_bars_no_release_but_anything_new_does() -> Result<()> {
    with_up(&[], async |world| {
        let scripts = json!({"scripts": {"lint": LINT, "build": "mkdir -p dist/public && cp index.html dist/public"}});
        let files = [
            ("package.json", &*scripts.to_string()),
            ("index.html", r#"<title>First</title><h1>Hello</h1><img alt="" src="/lost.png">"#),
            ("src/old.js", "var key = process.env.WEATHER_KEY;\nfetch('https://api.weather.invalid/today');\n"),
        ];
        let (session, log) = finished(world, import(world, &files).await?).await?;
        assert_ended(&log, "verified");
        assert_eq!(old_failures(&log), ["lint", "render"]);
        assert_has(notice(&log, "old_failures"), "`lint`, `render`");
        ["WEATHER_KEY", "api.weather.invalid"].iter().for_each(|need| assert_has(notice(&log, "import_needs"), need));

        world.model.will_do(&[run(
            "sed -i s/First/Second/ index.html; sed -i '1i // Moved down.' src/old.js; echo 'var a;' >src/new.js",
        )]);
        world.model.will_do(&[run("rm src/new.js")]);
        let log = session.job("Retitle it").await?;
        assert_ended(&log, "verified");
        assert_eq!((log.of("turn.started").len(), old_failures(&log)), (2, vec!["lint", "render"]));
        assert_has(output_of(&log, 0, "lint"), "mended:\nsrc/new.js:1:1 error no-var\n\n");
        assert_has(&world.last_request(), "cp index.html dist/public");
        assert_lacks(&world.last_request(), "usePersistentState");
        let url = publish(world, &session).await?;
        assert_has(&Answer::to(world.stack.api.preview(&url, "/")).await?.text, "Second");

        let edit = async |path: &str, content: &str| {
            let edit = session.call(Method::PUT, "/file", json!({"path": path, "content": content})).await?;
            session.finish(&edit.job_id()?).await
        };
        assert_eq!(old_failures(&edit("src/old.js", "let key;").await?), ["render"]);
        assert_ended(&edit("src/old.js", "var key;").await?, "exhausted");

        let crashes = [("index.html", "<h1>Hello</h1><script>missing()</script>")];
        assert_ended(&finished(world, import(world, &crashes).await?).await?.1, "exhausted");

        // This import never gets as far as the tour.
        let page = r#"<h1>Hello</h1><script src="/_vercel/insights/script.js"></script>"#;
        let unbuilt = [("package.json", r#"{"scripts": {"build": "false"}}"#), ("index.html", page)];
        let (session, _) = finished(world, import(world, &unbuilt).await?).await?;
        world.model.will_do(&[run("npm pkg delete scripts.build")]);
        let log = session.job("Mend the build").await?;
        assert_eq!((log.outcome(), old_failures(&log)), ("verified", vec!["render"]));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn plain_pages_are_published_as_they_stand_and_a_build_for_a_subfolder_works() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let private = [".htpasswd", "css/.secret", "AGENTS.md", "mail.php"];
        let mut files = vec![("index.html", "<link rel=stylesheet href=css/a.css><h1>Hi</h1>"), ("css/a.css", "h1 {}")];
        files.push(("about/index.html", "About"));
        files.extend(private.map(|path| (path, "private")));
        let (session, log) = finished(world, import(world, &files).await?).await?;
        assert_has(&verdicts(&log)[0], "install:absent typecheck:absent lint:absent build:absent test:absent preview:passed");
        let url = publish(world, &session).await?;
        let get = async |url: &str, path: &str| Answer::to(world.stack.api.preview(url, &format!("/{path}"))).await;
        assert_eq!(get(&url, "css/a.css").await?.text, "h1 {}");
        let folder = Answer::to(world.stack.api.preview(&url, "/about?a=1").header("accept", "text/html")).await?;
        assert_eq!(folder.headers["location"], "/about/?a=1");
        for path in private {
            assert_lacks(&get(&url, path).await?.text, "private");
        }

        let scripts = json!({"scripts": {"lint": "next lint", "build": "mkdir docs/assets && cp index.html docs && echo built >docs/assets/a.js"}});
        let page = r#"<script src="/my-repo/assets/a.js"></script>"#;
        let files = [("package.json", &*scripts.to_string()), ("index.html", page), ("docs/index.html", "Stale")];
        let (session, log) = finished(world, import(world, &files).await?).await?;
        assert_has(&verdicts(&log)[0], "lint:absent build:passed");
        let url = publish(world, &session).await?;
        assert_eq!((get(&url, "").await?.text, get(&url, "my-repo/assets/a.js").await?.text), (page.into(), "built\n".into()));
        assert_eq!(session.file("docs/index.html").await?.unwrap(), "Stale");

        let files = [("package.json", "{}"), ("web/package.json", "{}"), ("web/index.html", "Hi"), ("api/package.json", "{}")];
        let (_, log) = finished(world, import(world, &files).await?).await?;
        assert_has(output_of(&log, 0, "preview"), "packages (api, web)");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_build_asks_for_the_host_that_it_needs() -> Result<()> {
    let fonts = serve(|_| axum::Router::new().fallback(async || "A font")).await?.replace("http://", "");
    with_up(&[NO_BROWSER], async |world| {
        let fetch = format!(
            "{} | grep 200 || {{ echo Failed to download the font; exit 1; }}",
            ScriptedModel::witnessed(&fonts, "font")
        );
        let files = [
            ("package.json", r#"{"scripts": {"build": "bash build.sh"}}"#),
            ("index.html", "Hi"),
            ("build.sh", &fetch),
        ];
        let imported = import(world, &files).await?;
        let session = world.stack.api.session_of(&imported.json);
        let answer = async |nth, approve: Option<bool>| {
            let log = session.wait_for(nth, "approval.requested").await?;
            assert_eq!(log.all("approval.requested", "hosts").pop().unwrap(), &json!([fonts]));
            // Nothing but an answer or a cancel takes the job further.
            session.ask("/open").await?;
            let body = json!({"toolCallId": log.last_text("approval.requested", "toolCallId"), "approve": approve});
            if approve.is_some() {
                session.post("/approval", body).await
            } else {
                session.post("/cancel", json!({})).await
            }
        };
        answer(1, None).await?;
        let log = session.finish(&imported.job_id()?).await?;
        assert_eq!((log.outcome(), log.last_text("approval.answered", "decision")), ("abandoned", "closed"));

        let job = session.post("/check", json!({})).await?.job_id()?;
        answer(2, Some(false)).await?;
        assert_has(output_of(&session.finish(&job).await?, 0, "build"), "denied");

        world.model.will_do(&[write("index.html", "Hello")]);
        let job = session.send("Do it").await?;
        answer(3, Some(true)).await?;
        let log = session.finish(&job).await?;
        assert_eq!((log.outcome(), log.of("turn.started").len()), ("verified", 1));
        publish(world, &session).await.map(drop)
    })
    .await
}

#[tokio::test]
async fn a_strict_server_works_in_the_preview_and_is_not_blamed_for_the_launcher() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let scripts = r#"{"scripts": {"dev": "node server.js", "start": "node server.js"}}"#;
        let (session, _) =
            finished(world, import(world, &[("package.json", scripts), ("server.js", STRICT_SERVER)]).await?).await?;
        let url = session.preview_url().await?;
        let page = Answer::to(world.stack.api.preview(&url, "/a").header("origin", url.trim_end_matches('/'))).await?;
        assert_eq!((page.status, page.headers.get("x-frame-options")), (200, None));
        assert_lacks(page.headers["content-security-policy"].to_str()?, "frame-ancestors");
        assert_has(page.headers["content-security-policy"].to_str()?, "img-src 'self'");
        assert_eq!(
            Answer::to(world.stack.api.preview(&url, "/a").header("origin", "http://other.invalid")).await?.status,
            403
        );
        assert_eq!(Answer::to(world.stack.api.preview(&url, "/old")).await?.headers["location"], "/new");

        world.model.will_do(&[write("dislikes-the-launcher", "")]);
        let log = session.job("Do it").await?;
        assert_eq!((log.outcome(), log.of("turn.started").len()), ("verified", 1));
        assert_has(&verdicts(&log)[0], "preview:absent start:passed");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn sveltekit_under_pnpm_is_published_though_its_adapter_is_for_another_host() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let manifest = json!({
            "type": "module",
            "devEngines": {"packageManager": {"name": "pnpm", "version": "9.15.9"}},
            "scripts": {"dev": "vite dev", "build": "vite build"},
            "devDependencies": {"@sveltejs/kit": "2.20.8", "@sveltejs/vite-plugin-svelte": "3.1.2", "svelte": "4.2.19", "vite": "5.4.10"},
        });
        let files = [
            ("package.json", &*manifest.to_string()),
            ("svelte.config.js", "export default { kit: { adapter: { name: 'elsewhere', adapt() {} } } };"),
            ("vite.config.js", "import { sveltekit } from '@sveltejs/kit/vite';\nexport default { plugins: [sveltekit()] };"),
            ("src/app.html", "<html><head>%sveltekit.head%</head><body><div>%sveltekit.body%</div></body></html>"),
            ("src/routes/+page.svelte", "<script>export let form;</script><h1>Hello {form?.name}</h1>"),
            ("src/routes/+page.server.js", "export const actions = { default: async (it) => Object.fromEntries(await it.request.formData()) };"),
            ("static/robots.txt", "Welcome"),
        ];
        let (session, log) = finished(world, import(world, &files).await?).await?;
        assert_has(&verdicts(&log)[0], "build:passed test:absent preview:passed start:passed");
        assert_has(output_of(&log, 0, "install"), "pnpm");
        let url = publish(world, &session).await?;
        assert_eq!(Answer::to(world.stack.api.preview(&url, "/robots.txt")).await?.text, "Welcome");
        let mut form = world.stack.api.preview(&url, "/").header("origin", url.trim_end_matches('/')).header("accept", "text/html")
            .header("content-type", "application/x-www-form-urlencoded").body("name=Visitor").build()?;
        *form.method_mut() = Method::POST;
        assert_has(&world.stack.api.http.execute(form).await?.text().await?, "Hello Visitor");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_package_cache_outlasts_its_sandbox_and_reaches_no_other_session_or_check() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let check = r#"npm pkg set scripts.test='[ -d "$PACKAGE_CACHE" ] && [ ! -e "$PACKAGE_CACHE/planted" ]'"#;
        let log = world.does(&[run(DROP_CHECKS), run(check), run("echo kept >$PACKAGE_CACHE/planted")]).await?;
        assert_has(&verdicts(&log)[0], "test:passed");
        assert_eq!(world.session.ask("/close").await?, 204);
        let look = "cat $PACKAGE_CACHE/planted; npm config get cache | grep -c $PACKAGE_CACHE";
        assert_has(&world.shell(look).await?, "kept\n1");
        world.session = world.stack.api.create_project().await?;
        assert_lacks(&world.shell(look).await?, "kept");
        Ok(())
    })
    .await
}
