//! Importing from a git URL and pushing to one, against git's own HTTP backend.

use std::{path::PathBuf, process::Stdio};

use axum::{
    body::Bytes,
    http::{HeaderMap, StatusCode, Uri},
    response::{IntoResponse, Redirect, Response},
};
use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::io::AsyncWriteExt;

use crate::{
    harness::*,
    imports::{finished, history_of},
};

pub const TOKEN: &str = "ghp_0123456789";

const QUICK_MANIFEST: &str = r#"{"scripts": {"test": "true"}}"#;

pub async fn git_server(root: PathBuf) -> Result<String> {
    let login = basic("x-access-token", TOKEN);
    git_server_behind(root, move |given, _| (given != login).then(|| StatusCode::UNAUTHORIZED.into_response())).await
}

pub fn basic(name: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{name}:{password}")))
}

/// `refusal` is given each request's `Authorization` and body, and may answer in git's place.
pub async fn git_server_behind(
    root: PathBuf,
    refusal: impl Fn(&str, &str) -> Option<Response> + Clone + Send + Sync + 'static,
) -> Result<String> {
    let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
        let header = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        if let Some(refusal) = refusal(header("authorization"), &String::from_utf8_lossy(&body)) {
            return refusal;
        }
        let mut git = tokio::process::Command::new("git");
        git.arg("http-backend").env("GIT_PROJECT_ROOT", root).stdin(Stdio::piped()).stdout(Stdio::piped());
        git.envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "owner"),
            ("REQUEST_METHOD", method.as_str()),
            ("PATH_INFO", uri.path()),
            ("QUERY_STRING", uri.query().unwrap_or_default()),
            ("CONTENT_TYPE", header("content-type")),
        ]);
        let mut git = git.spawn().unwrap();
        git.stdin.take().unwrap().write_all(&body).await.unwrap();
        let mut output = git.wait_with_output().await.unwrap().stdout;
        let body = output.split_off(output.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4);
        Response::new(body.into())
    };
    serve(|_| axum::Router::new().fallback(answer)).await
}

/// Makes `app.git`, whose default branch is not its first at that commit, and its clone `app`.
pub async fn make_remote(world: &World) -> Result<()> {
    let script = format!(
        "git init -qb trunk app; cd app; echo '{QUICK_MANIFEST}' >package.json; echo data/ >.gitignore
        echo '<h1>App</h1>' >index.html; echo one >text; echo one >gone; printf '\\0one' >image; git add .; git commit -qm One;
        for n in $(seq 25); do git commit -qm Filler --allow-empty; done; git branch main
        git clone -q --bare . ../app.git; git remote add origin ../app.git"
    );
    world.outside(&script).await.map(drop)
}

#[tokio::test]
async fn a_repository_comes_in_with_its_history_and_goes_back_without_overwriting() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        assert_problem(&world.session.post("/pull", json!({})).await?, 400, "no_remote", "URL");
        let make = "git init -qb trunk app; cd app; echo {} >package.json; git add .; git commit -qm One
            git commit -qm Two --allow-empty; git clone -q --bare . ../app.git
            git -C ../app.git update-ref refs/tags/HEAD trunk~";
        world.outside(make).await?;
        let url = format!("{}/app.git", git_server(world.stack.path("")).await?);
        let import = |token: &str| world.stack.api.post("/api/imports/git", json!({"url": url, "token": token}));
        assert_problem(&import("wrong").await?, 400, "remote_failed", "token");
        let (session, _) = finished(world, import(TOKEN).await?).await?;
        assert_problem(&session.post("/pull", json!({})).await?, 400, "remote_failed", "token");
        assert_has(&history_of(world, &session).await?, "Two\nOne\n");

        world.model.will_do(&[write("new.txt", "new")]);
        session.job("Three").await?;
        let push = |branch: &str| json!({"url": url, "token": TOKEN, "branch": branch});
        session.post("/push", push("trunk")).await?.ok()?;
        assert_problem(&world.session.post("/push", push("trunk")).await?, 409, "not_fast_forward", "new branch");
        assert_problem(&world.session.post("/push", push("a b")).await?, 400, "invalid_branch", "branch");
        let mut push = tokio::process::Command::from(world.stack.command(&["push", &world.session.id, &url]));
        assert_exit(&push.env("SIESTA_GIT_TOKEN", TOKEN).output().await?, 0, "main");
        let there =
            world.outside("cd app.git; git fsck --strict; git show trunk:new.txt; git log --format=%s main").await?;
        assert_eq!(there, "newStart from the template\n");

        let ledger = session.get("/export?format=ledger").await?.text;
        assert_has(&ledger, "session.pushed");
        assert_lacks(&(ledger + &world.stack.logs()), TOKEN);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_member_reaches_no_private_address_that_the_operator_did_not_name_even_by_redirect() -> Result<()> {
    let private = ScriptedModel::start().await?;
    let target = format!("http://{}/app.git", private.authority());
    let moved = format!("{target}/info/refs?service=git-upload-pack");
    let named = serve(|_| axum::Router::new().fallback(async move || Redirect::temporary(&moved))).await?;
    with_up(&[NO_BROWSER, INVITE, ("SIESTA_ALLOW_HOSTS", &named["http://".len()..])], async |world| {
        let member = world.stack.api.invite("member@example.com").await?;
        let import = |url: &str| member.post("/api/imports/git", json!({"url": url}));
        for url in [&target, &target.replace("127.0.0.1", "localhost"), &named] {
            assert_problem(&import(url).await?, 403, "forbidden_address", "SIESTA_ALLOW_HOSTS");
        }
        let push = member.create_project().await?.post("/push", json!({"url": target})).await?;
        assert_problem(&push, 403, "forbidden_address", "private");
        make_remote(world).await?;
        world.outside("git -C app bundle create -q ../app.bundle HEAD").await?;
        let upload = member.request(Method::POST, "/api/imports").body(std::fs::read(world.stack.path("app.bundle"))?);
        let own = member.session_of(&Answer::to(upload).await?.ok()?);
        assert_problem(&own.post("/pull", json!({"url": target})).await?, 403, "forbidden_address", "private");
        let remote = format!("/api/projects/{}/remote", own.project);
        member.call(Method::PUT, &remote, json!({"url": target, "autoPush": true})).await?.ok()?;
        own.post("/check", json!({})).await?.ok()?;
        let is_refusal = |text: &&Value| text.to_string().contains("private network");
        own.wait_until("the worker's refusal", |log| log.all("system.notice", "text").iter().any(is_refusal)).await?;
        for url in ["file:///tmp/app", "git@example.com:app.git", "ext::sh"] {
            assert_problem(&import(url).await?, 400, "invalid_url", "https");
        }
        assert!(private.received().is_empty());
        Ok(())
    })
    .await
}
