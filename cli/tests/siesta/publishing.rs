//! Publishing, going back, and taking down.

use crate::harness::*;

const BUILD_ONLY: &str = "npm pkg delete scripts.typecheck scripts.lint scripts.test";
const FOR_ANOTHER_HOST: &str =
    "sed -i 's|plugins:|base: \"/my-repo/\", &|' vite.config.ts; grep my-repo vite.config.ts";

async fn checkpoint(world: &World, title: &str) -> Result<()> {
    let retitle = format!("{BUILD_ONLY}; sed -i 's|<title>.*</title>|<title>{title}</title>|' index.html");
    let app = write("src/App.tsx", &format!("export default function App() {{ return <h1>{title} orders</h1>; }}"));
    assert_ended(&world.does(&[run(&retitle), app]).await?, "verified");
    Ok(())
}

#[tokio::test]
async fn a_checkpoint_is_served_with_no_sandbox_and_can_be_rolled_back_and_taken_down() -> Result<()> {
    with_up(&[], async |world| {
        let (api, id) = (&world.stack.api, &*world.session.id);
        assert_problem(&world.session.post("/publish", json!({})).await?, 409, "not_a_checkpoint", "checks");
        world.does(&[run(BUILD_ONLY), run(FOR_ANOTHER_HOST), write("public/build/app.js", "kept")]).await?;
        checkpoint(world, "First").await?;
        let publish = async |flags: &[&str]| {
            let printed = world.siesta(&[&["publish", id], flags].concat()).await?;
            anyhow::Ok(printed.lines().last().unwrap().to_owned())
        };
        let url = publish(&[]).await?;
        assert_ne!(url, world.session.preview_url().await?);
        checkpoint(world, "Second").await?;
        let get = |path: &str| Answer::to(api.preview(&url, path));
        assert_has(&get("/").await?.text, "<title>First");
        assert_eq!(get("/build/app.js").await?.text, "kept");
        let part = |range: &str| api.preview(&url, "/build/app.js").header("range", range);
        let ranged = Answer::to(part("bytes=1-2")).await?;
        assert_eq!(
            (ranged.status, &*ranged.text, ranged.headers["content-range"].to_str()?),
            (206, "ep", "bytes 1-2/4")
        );
        assert_eq!(Answer::to(part("bytes=-1")).await?.text, "t");
        assert_eq!(Answer::to(part("bytes=4-")).await?.status, 416);
        assert_eq!(Answer::to(part("bytes=1-2").header("if-range", "\"older\"")).await?.text, "kept");
        let script_of = |page: &Answer| page.text.split('"').find(|part| part.ends_with(".js")).unwrap().to_owned();
        let first_script = script_of(&get("/").await?);
        assert_eq!(publish(&[&world.commit().await?.as_str().unwrap()[..7]]).await?, url);
        let listed = world.siesta(&["ls"]).await?;
        assert_has(&listed, " verified");
        assert_has(&listed, "(published)");

        assert_eq!(world.session.ask("/close").await?, 204);
        let page = get("/orders/7").await?;
        assert_has(&page.text, "<title>Second");
        assert_eq!(page.headers["cache-control"], "no-cache");
        let unchanged = Answer::to(api.preview(&url, "/").header("if-none-match", &page.headers["etag"])).await?;
        assert_eq!(unchanged.status, 304);
        assert_ne!(script_of(&page), first_script);
        assert_has(&get(&first_script).await?.text, "First orders");
        let script = get(&script_of(&page)).await?;
        assert_has(script.headers["content-type"].to_str()?, "javascript");
        for private in ["/assets/gone.js", "/src/App.tsx", "/package.json"] {
            assert_eq!(get(private).await?.status, 404, "{private}");
        }

        assert_eq!(publish(&["--rollback"]).await?, url);
        assert_has(&get("/").await?.text, "<title>First");
        world.siesta(&["unpublish", id]).await?;
        assert_eq!(get("/").await?.status, 404);
        assert_eq!(world.stack.sandboxes(), [""; 0]);
        let log = world.session.log().await?;
        assert_eq!((log.of("site.published").len(), log.of("site.unpublished").len()), (3, 1));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_build_that_makes_no_site_publishes_nothing_and_says_why() -> Result<()> {
    with_up(&[], async |world| {
        let log = world.does(&[run(&format!("{BUILD_ONLY}; npm pkg set scripts.build=true"))]).await?;
        assert_ended(&log, "verified");
        assert_exit(&world.stack.run(&["publish", &world.session.id]).await?, 1, "no index.html");
        assert_ended(&world.does(&[run("npm pkg delete scripts.build")]).await?, "verified");
        assert_exit(&world.stack.run(&["publish", &world.session.id]).await?, 1, "no `build` script");
        let site = world.stack.api.get(&format!("/api/projects/{}/site", world.session.project)).await?;
        assert_eq!(site.ok()?, json!({"url": null, "releaseId": null, "releases": [], "valuesChangedAt": null}));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_site_that_is_not_seen_to_work_is_not_published() -> Result<()> {
    with_up(&[], async |world| {
        let app = r#"export default function App() {
  return <h1>{JSON.parse(import.meta.env.VITE_SHOP ?? '{"name": "Shop"}').name}</h1>;
}"#;
        assert_ended(&world.does(&[run(BUILD_ONLY), write("src/App.tsx", app)]).await?, "verified");
        let route = format!("/api/projects/{}/env", world.session.project);
        world.stack.api.call(Method::PATCH, &route, json!({"values": {"VITE_SHOP": "not JSON"}})).await?.ok()?;
        assert_exit(&world.stack.run(&["publish", &world.session.id]).await?, 1, "src/App.tsx:2");

        let app = r#"export default function App() {
  return <button onClick={() => void fetch("/api/votes", { method: "POST" })}>Vote</button>;
}"#;
        let server = r#"import { readFileSync } from "node:fs";
import { createServer } from "node:http";
createServer(({ url }, response) => {
  const type = { js: "text/javascript", css: "text/css" }[url.split(".").pop()] ?? "text/html";
  response.writeHead(200, { "content-type": type }).end(readFileSync(url.startsWith("/assets/") ? `dist${url}` : "dist/index.html"));
}).listen(process.env.PORT);"#;
        let dev = run("npm pkg set scripts.dev='npm run build && node server.js'");
        assert_ended(&world.does(&[write("src/App.tsx", app), write("server.js", server), dev]).await?, "verified");
        assert_exit(&world.stack.run(&["publish", &world.session.id]).await?, 1, "no `start` script");

        let keeps_votes = r#"echo '(await import("node:fs")).writeFileSync("votes.json", "[]");' >>server.js; echo votes.json >>.gitignore"#;
        let start = run("npm pkg set scripts.start='node server.js'; npm pkg delete dependencies devDependencies; npm pkg set scripts.build='mkdir -p dist && echo Votes >dist/index.html'; rm package-lock.json");
        assert_ended(&world.does(&[run(keeps_votes), start]).await?, "verified");
        assert_exit(&world.stack.run(&["publish", &world.session.id]).await?, 1, "writes votes.json");
        assert!(world.session.log().await?.of("site.published").is_empty());
        Ok(())
    })
    .await
}

#[tokio::test]
async fn what_the_checks_have_just_built_is_published_as_it_was_built_unless_its_values_differ() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let build = format!(r#"{}; mkdir -p dist; echo "Built for $SHOP" >dist/index.html"#, world.witnessed());
        let scripts = "npm pkg set scripts.build='bash build.sh' scripts.test='bash test.sh'";
        let files = [write("build.sh", &build), write("test.sh", "echo Spoilt >dist/index.html")];
        assert_ended(&world.does(&[&files[..], &[run(DROP_CHECKS), run(scripts)]].concat()).await?, "verified");
        let publish = async || {
            let printed = world.siesta(&["publish", &world.session.id]).await?;
            let page = Answer::to(world.stack.api.preview(printed.lines().last().unwrap(), "/")).await?;
            anyhow::Ok((page.text.trim().to_owned(), world.marks()))
        };
        assert_eq!(publish().await?, ("Built for".into(), 1));

        world.siesta(&["check", &world.session.id]).await?;
        let values = json!({"values": {"SHOP": "live"}, "scope": "live"});
        world
            .stack
            .api
            .call(Method::PATCH, &format!("/api/projects/{}/env", world.session.project), values)
            .await?
            .ok()?;
        assert_eq!(publish().await?, ("Built for live".into(), 3));

        // The copy of the build holds no packages, so a test that changes one spoils it.
        let values = json!({"values": {"SHOP": "live"}, "scope": "preview"});
        world
            .stack
            .api
            .call(Method::PATCH, &format!("/api/projects/{}/env", world.session.project), values)
            .await?
            .ok()?;
        world.siesta(&["check", &world.session.id]).await?;
        assert_eq!(publish().await?.1, 4);
        assert_ended(&world.does(&[write("test.sh", "echo >>node_modules/react/index.js")]).await?, "verified");
        assert_eq!(publish().await?.1, 6);

        // A new room runs no linter, so what one has mended is no part of a release.
        let mends = run("npm pkg set scripts.lint='sed -i s/Built/Mended/ build.sh'");
        assert_ended(&world.does(&[write("test.sh", ""), mends]).await?, "verified");
        assert_eq!(publish().await?, ("Built for live".into(), 8));
        assert_ended(&world.does(&[run("npm pkg set scripts.lint='touch .eslintcache'")]).await?, "verified");
        assert_eq!(publish().await?.1, 9);
        Ok(())
    })
    .await
}
