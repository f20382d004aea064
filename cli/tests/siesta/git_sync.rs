//! Pulling, resolving conflicts and pushing by itself, against git's own HTTP backend.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
};

use axum::{http::StatusCode, response::IntoResponse};

use crate::{
    git_remotes::{TOKEN, basic, git_server, git_server_behind, make_remote},
    harness::*,
    imports::{finished, history_of},
};

/// Commits what a script does to the remote's branch, and returns the commit.
async fn elsewhere(world: &World, script: &str) -> Result<String> {
    let script = format!(
        "cd app; git fetch -q; git reset -q --hard origin/trunk; {script}
        git add .; git commit -qm Elsewhere; git push -q origin trunk; git rev-parse HEAD"
    );
    Ok(world.outside(&script).await?.trim().into())
}

async fn import(world: &mut World, body: Value) -> Result<()> {
    world.session = finished(world, world.stack.api.post("/api/imports/git", body).await?).await?.0;
    Ok(())
}

async fn pull(world: &World, body: Value) -> Result<Log> {
    world.session.finish(&world.session.post("/pull", body).await?.job_id()?).await
}

async fn remote(world: &World, method: Method, body: Value) -> Result<Value> {
    world.stack.api.call(method, &format!("/api/projects/{}/remote", world.session.project), body).await?.ok()
}

async fn there(world: &World, command: &str) -> Result<String> {
    Ok(world.outside(&format!("cd app.git; git {command}")).await?.trim().into())
}

#[tokio::test]
async fn a_pull_fast_forwards_or_merges_and_the_history_stays_whole() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        make_remote(world).await?;
        let fetches = Arc::new(Mutex::new(String::new()));
        let seen = fetches.clone();
        // Like Azure's, this server wants `multi_ack`. Like Bitbucket's, it wants the user's own name.
        let server = git_server_behind(world.stack.path(""), move |login, body| {
            if body.contains("want ") {
                *seen.lock().unwrap() = body.into();
            }
            if login != basic("ada", TOKEN) {
                return Some(StatusCode::UNAUTHORIZED.into_response());
            }
            (body.contains("want ") && !body.contains("multi_ack")).then(|| StatusCode::BAD_REQUEST.into_response())
        });
        let url = format!("{}/app.git", server.await?);
        import(world, json!({"url": url.replace("//", "//ada@"), "token": TOKEN, "keepToken": true})).await?;
        let expected = json!({"url": url, "branch": "trunk", "hasToken": true, "autoPush": false, "sessionId": null});
        assert_eq!(remote(world, Method::GET, json!({})).await?, expected);
        assert_has(&world.siesta(&["pull", &world.session.id]).await?, "nothing new");

        let earlier = elsewhere(world, "echo two >text").await?;
        let tip = elsewhere(
            world,
            "echo new >new; git update-index --add --cacheinfo 160000,$(printf %040d 1),sub; mkdir sub",
        )
        .await?;
        let keyed = |body: Value| {
            let request = world.session.api.request(Method::POST, &world.session.path("/pull"));
            Answer::to(request.header("idempotency-key", "once").json(&body))
        };
        let job = keyed(json!({})).await?.job_id()?;
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        assert_eq!((log.last_text("merge.tried", "outcome"), world.commit().await?), ("fast_forward", json!(tip)));
        assert_has(log.last_text("context.note", "text"), "new, sub, text");
        assert_has(&fetches.lock().unwrap(), "have ");
        assert_eq!(keyed(json!({})).await?.job_id()?, job);
        assert_problem(&keyed(json!({"branch": "main"})).await?, 409, "idempotency_conflict", "");

        // The pull is fetched while another job is open, and merges with what that commits.
        let theirs = elsewhere(world, "echo three >text; git rm -q gone .gitignore").await?;
        let work = Reply::calls(&[run("mkdir -p data; echo kept >data/db; echo mine >mine")]);
        let (_, release) = world.held_in_model_call(work).await?;
        world.model.will([Reply::done()]);
        let job = world.session.post("/pull", json!({})).await?.job_id()?;
        release.cancel();
        let log = world.session.finish(&job).await?;
        assert_ended(&log, "verified");
        assert_eq!(log.last_text("merge.tried", "outcome"), "merged");
        let ours = log.last_text("merge.tried", "baseSha").to_owned();
        assert_eq!(
            world.shell("cat text mine data/db; ls gone").await?.lines().take(3).collect::<Vec<_>>(),
            ["three", "mine", "kept"]
        );

        world.stack.stop_up().await?;
        world.stack.start_up().await?;
        world.session.api = world.stack.api.clone();
        assert_eq!(file_at(&world.session, &earlier, "text").await?, "two\n");
        let history = history_of(world, &world.session).await?;
        assert_has(&history, "\nmine\n");
        assert_lacks(&history, "data/db");
        world.siesta(&["push", &world.session.id]).await?;
        assert_eq!(there(world, "fsck --strict; git log -1 --format=%P trunk").await?, format!("{ours} {theirs}"));

        let merged = world.commit().await?;
        elsewhere(world, "mkdir -p data; echo theirs >data/db; git add -f data/db").await?;
        assert_turn_failed(&pull(world, json!({})).await?, "merge_refused", "data/db");
        assert_eq!(world.shell("cat data/db").await?.lines().next(), Some("kept"));
        elsewhere(world, "ln -s ../outside link").await?;
        let refused = |body| world.session.post("/pull", body);
        assert_problem(&refused(json!({})).await?, 400, "invalid_pull", "leads outside");
        world.outside("cd app; git checkout -q --orphan alone; git commit -qm Alone; git push -q origin alone").await?;
        assert_problem(&refused(json!({"branch": "alone"})).await?, 409, "unrelated_histories", "alone");
        assert_problem(&refused(json!({"branch": "none"})).await?, 400, "invalid_branch", "no branch none");
        assert_eq!((world.commit().await?, remote(world, Method::GET, json!({})).await?), (merged, expected));

        // This server is public, and turns a wrong login away.
        let open = git_server_behind(world.stack.path(""), |login, _| {
            (!login.is_empty()).then(|| StatusCode::UNAUTHORIZED.into_response())
        });
        let open = format!("{}/app.git", open.await?.replace("//", "//ada@"));
        assert_ended(&pull(world, json!({"url": open, "branch": "main"})).await?, "unverified");
        assert_eq!(remote(world, Method::PUT, json!({"url": url})).await?["hasToken"], false);
        assert_problem(&refused(json!({})).await?, 400, "remote_failed", "token");
        assert_has(&world.siesta(&["remote", &world.session.id, "--forget"]).await?, "no remote");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_pull_overwrites_nothing_that_is_in_no_commit_and_installs_what_it_brings() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        make_remote(world).await?;
        elsewhere(world, "printf 'uploads\\ncache\\nseed\\n' >>.gitignore; mkdir uploads; touch uploads/.keep; git add -f uploads").await?;
        let url = format!("{}/app.git", git_server(world.stack.path("")).await?);
        import(world, json!({"url": url, "token": TOKEN, "keepToken": true})).await?;
        // The app writes to a tracked file too, as one with a JSON file for its data does.
        let server = "require('http').createServer(({ url }, it) => { if (url === '/add') require('fs').writeFileSync('text', 'entered'); it.end('Hi') }).listen(process.env.PORT)";
        world.does(&[write("app.cjs", server), run("npm pkg set scripts.dev='node app.cjs'; echo photo >uploads/a; echo warm >cache; echo same >seed")]).await?;
        Answer::to(world.stack.api.preview(&world.session.preview_url().await?, "/add")).await?;

        let script = "echo theirs >text; git rm -qr uploads; ln -s text uploads; mkdir cache; touch cache/x; echo same >seed
            git add -f uploads cache seed";
        elsewhere(world, script).await?;
        assert_turn_failed(&pull(world, json!({})).await?, "merge_refused", "holds: cache, text, uploads. ");
        assert_has(&world.shell("cat uploads/a cache seed text; rm uploads/a cache; echo theirs >text").await?, "photo\nwarm\nsame\nentered");
        assert_ended(&pull(world, json!({})).await?, "verified");

        world.session.post("/push", json!({})).await?.ok()?;
        elsewhere(world, "npm pkg set dependencies.is-number=7.0.0").await?;
        assert_ended(&pull(world, json!({})).await?, "verified");
        assert_has(&world.shell("node -p 'require(\"is-number/package.json\").version'").await?, "7.0.0");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_resolve_merges_what_its_pull_fetched_and_is_free_if_the_conflict_has_gone() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        make_remote(world).await?;
        let url = format!("{}/app.git", git_server(world.stack.path("")).await?);
        import(world, json!({"url": url, "token": TOKEN, "keepToken": true})).await?;
        world.shell("echo ours >text").await?;
        elsewhere(world, "echo theirs >text; echo new >new").await?;
        let conflicted = world.session.post("/pull", json!({})).await?.job_id()?;
        world.session.finish(&conflicted).await?;
        world.session.post("/push", json!({"branch": "aside"})).await?.ok()?;

        let (_, release) = world.held_in_model_call(Reply::calls(&[run("echo theirs >text")])).await?;
        world.model.will([Reply::done()]);
        let calls = world.requests().len();
        let job = world.session.post("/pull", json!({"resolve": true, "jobId": conflicted})).await?.job_id()?;
        release.cancel();
        let log = world.session.finish(&job).await?;
        assert_eq!((log.outcome(), log.last_text("merge.tried", "outcome")), ("verified", "merged"));
        assert_eq!((world.session.file("new").await?.as_deref(), world.requests().len()), (Some("new\n"), calls + 1));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_conflict_changes_nothing_until_the_agent_has_resolved_all_of_it() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        make_remote(world).await?;
        let url = format!("{}/app.git", git_server(world.stack.path("")).await?);
        import(world, json!({"url": url, "token": TOKEN})).await?;
        world.shell("echo ours >text; rm gone; printf '\\0ours' >image; mkdir -p data; echo same >data/own").await?;
        let script = "echo theirs >text; echo theirs >gone; printf '\\0theirs' >image; echo clean >clean
            mkdir data; echo seed >data/seed; echo same >data/own; git add -f data";
        let theirs = elsewhere(world, script).await?;
        let (ours, calls) = (world.commit().await?, world.requests().len());

        let mut command = tokio::process::Command::from(world.stack.command(&["pull", &world.session.id]));
        assert_exit(&command.env("SIESTA_GIT_TOKEN", TOKEN).output().await?, 1, "--resolve");
        let log = world.session.log().await?;
        assert_eq!(log.all("merge.tried", "conflicts"), [&json!(["gone", "image", "text"])]);
        assert_notice(&log, "merge_conflict");
        assert_eq!((world.commit().await?, world.requests().len()), (ours.clone(), calls));

        // The token was not kept, and resolving needs none.
        world.model.will([Reply::calls(&[run("cat text gone clean")]), Reply::done(), Reply::done()]);
        let log = pull(world, json!({"resolve": true})).await?;
        assert_has(
            log.last_text("tool.result", "output"),
            "<<<<<<< session\nours\n=======\ntheirs\n>>>>>>> remote\ntheirs\nclean",
        );
        assert_turn_failed(&log, "merge_refused", "image~remote, text");
        assert_has(&world.last_request(), "still");

        world.model.will([Reply::done().interrupted_by(Part::Hold(CancellationToken::new()))]);
        let job = world.session.post("/pull", json!({"resolve": true})).await?.job_id()?;
        until("the model's stream", || world.model.open_streams() > 0).await?;
        world.session.post("/cancel", json!({})).await?.ok()?;
        assert_turn_failed(&world.session.finish(&job).await?, "cancelled", "");
        assert_has(&world.shell("cat text; echo * data/*").await?, "ours\n");
        assert_lacks(&world.shell("find . -type f -not -path './node_modules/*'").await?, "seed");
        assert_has(&world.shell("cat data/own").await?, "same\n");
        assert_eq!(world.commit().await?, ours);

        world.model.will_do(&[run("echo both >text; mv image~remote image; rm gone")]);
        assert_has(&world.siesta(&["pull", &world.session.id, "--resolve"]).await?, "ended verified");
        world.session.post("/push", json!({"token": TOKEN})).await?.ok()?;
        let parents = there(world, "fsck --strict; git log -1 --format=%P trunk").await?;
        assert_eq!(parents, format!("{} {theirs}", ours.as_str().unwrap()));
        let files = there(world, "show trunk:text trunk:image; git ls-tree -r --name-only trunk").await?;
        assert_eq!(
            files,
            "both\n\0theirs.gitignore\nclean\ndata/own\ndata/seed\nimage\nindex.html\npackage.json\ntext"
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn checkpoints_are_pushed_through_an_outage_and_a_crash_and_never_forced() -> Result<()> {
    with_roles(&[NO_BROWSER], async |world| {
        make_remote(world).await?;
        let (is_down, was_asked) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
        let (down, asked) = (is_down.clone(), was_asked.clone());
        let server = git_server_behind(world.stack.path(""), move |login, _| {
            if down.load(Ordering::SeqCst) {
                asked.store(true, Ordering::SeqCst);
                return Some(StatusCode::SERVICE_UNAVAILABLE.into_response());
            }
            (login != basic("x-access-token", TOKEN)).then(|| StatusCode::UNAUTHORIZED.into_response())
        });
        import(world, json!({"url": format!("{}/app.git", server.await?), "token": TOKEN})).await?;
        let mut command = tokio::process::Command::from(
            world.stack.command(&["remote", &world.session.id, "--keep-token", "--auto-push", "on"]),
        );
        command.env("SIESTA_URL", &world.stack.api.url).env("SIESTA_TOKEN", &world.stack.api.token);
        assert_exit(&command.env("SIESTA_GIT_TOKEN", TOKEN).output().await?, 0, "Token: kept\nAutomatic push: on");

        is_down.store(true, Ordering::SeqCst);
        assert_ended(&world.does(&[write("text", "two")]).await?, "verified");
        until("a try at the push", || was_asked.load(Ordering::SeqCst)).await?;
        world.stack.kill_workers().await?;
        is_down.store(false, Ordering::SeqCst);
        world.stack.start_worker().await?;
        world.session.wait_for(1, "session.pushed").await?;
        assert_eq!(there(world, "show trunk:text").await?, "two");

        world.session.post("/push", json!({"branch": "aside"})).await?.ok()?;
        pull(world, json!({"branch": "aside"})).await?;
        assert_eq!(remote(world, Method::GET, json!({})).await?["branch"], "trunk", "the automatic push stays there");

        let is_refused = async |path: &str, content: &str, why: &str| {
            let before = there(world, "rev-parse trunk").await?;
            assert_ended(&world.does(&[write(path, content)]).await?, "verified");
            let says_why = |notice: &&Value| notice["code"] == "push_refused" && notice["text"].as_str().unwrap().contains(why);
            world.session.wait_until(why, |log| log.of("system.notice").iter().any(says_why)).await?;
            assert_eq!(there(world, "rev-parse trunk").await?, before);
            anyhow::Ok(())
        };
        let hook = "app.git/hooks/pre-receive";
        let refuse = format!("mkdir -p app.git/hooks; printf '#!/bin/sh\\necho Not on a Friday, {TOKEN}; exit 1' >{hook}; chmod +x {hook}");
        world.outside(&refuse).await?;
        is_refused("text", "three", "Not on a Friday").await?;
        assert_problem(&world.session.post("/push", json!({})).await?, 400, "remote_failed", "Not on a Friday");
        world.outside(&format!("rm {hook}")).await?;
        elsewhere(world, "echo new >new").await?;
        is_refused("text", "four", "Pull first").await?;
        assert_ended(&pull(world, json!({})).await?, "verified");
        world.session.wait_for(3, "session.pushed").await?;
        assert_eq!(there(world, "show trunk:new trunk:text").await?, "new\nfour");
        is_refused(".env.production", "API_KEY=4242", ".env.production (API_KEY)").await?;

        let stored = "SELECT r::text || encode(sealed_login, 'escape') FROM remotes r";
        let stored: String = sqlx::query_scalar(stored).fetch_one(&world.database().await?).await?;
        assert_lacks(&(stored + &world.session.get("/export?format=ledger").await?.text + &world.stack.logs()), TOKEN);
        let moved = remote(world, Method::PUT, json!({"url": "http://127.0.0.1/other.git"})).await?;
        assert_eq!((&moved["hasToken"], &moved["autoPush"], &moved["branch"]), (&json!(false), &json!(false), &Value::Null));
        Ok(())
    })
    .await
}
