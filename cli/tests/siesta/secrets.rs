//! What counts as a secret, and that its owner hears of any that would leave with a project.

use crate::{
    git_remotes::{TOKEN, git_server},
    harness::*,
    imports::{finished, history_of},
};

const KEY: &str = "sk-live-4242-abcdef";

async fn set(world: &World, values: Value) -> Result<Value> {
    let route = format!("/api/projects/{}/env", world.session.project);
    world.stack.api.call(Method::PATCH, &route, json!({"values": values})).await?.ok()
}

async fn exported(world: &World, session: &Session, file: &str) -> Result<String> {
    let output = world.stack.run(&["export", &session.id, "-o", world.stack.path(file).to_str().unwrap()]).await?;
    assert_exit(&output, 0, "");
    Ok(String::from_utf8(output.stderr)?)
}

async fn import_folder(world: &World, name: &str) -> Result<(std::process::Output, Session)> {
    let mut import = world.stack.command(&["import", world.stack.path(name).to_str().unwrap()]);
    import.env("HOME", world.stack.path("home")).env("XDG_CONFIG_HOME", world.stack.path("home"));
    let output = tokio::process::Command::from(import).output().await?;
    let session = world.stack.api.sessions().await?.into_iter().find(|session| session.id != world.session.id);
    Ok((output, session.unwrap()))
}

#[tokio::test]
async fn secrets_in_a_history_are_named_at_import_and_before_an_export_or_a_push() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let make = format!(
            "git init -qb main app; cd app; echo {{}} >package.json; echo Hello >index.html; mkdir api
            echo STRIPE_KEY={KEY} >.env; echo OLD_KEY={KEY}0 >api/.env.production; echo STRIPE_KEY=yours >.env.example
            git add .; git commit -qm One; git rm -qr api; git commit -qm Two; git init -q --bare ../empty.git"
        );
        world.outside(&make).await?;
        let both = ".env (STRIPE_KEY), api/.env.production (OLD_KEY, in an earlier commit).";
        let (output, session) = import_folder(world, "app").await?;
        assert_exit(&output, 0, both);
        assert_notice(&session.log().await?, "secrets_in_history");
        assert_has(&exported(world, &session, "app.zip").await?, ": .env (STRIPE_KEY).");
        assert_has(&exported(world, &session, "app.bundle").await?, both);
        assert_eq!(exported(world, &world.session, "clean.bundle").await?, "");

        let url = format!("{}/empty.git", git_server(world.stack.path("")).await?);
        let push = async |more: &[&str]| {
            let mut push = world.stack.command(&[&["push", &session.id, &url], more].concat());
            push.env("SIESTA_GIT_TOKEN", TOKEN);
            tokio::process::Command::from(push).output().await
        };
        let refused = session.post("/push", json!({"url": url, "token": TOKEN})).await?;
        assert_problem(&refused, 409, "holds_secrets", both);
        assert_exit(&push(&[]).await?, 1, "--allow-secrets");
        assert_eq!(world.outside("git -C empty.git for-each-ref").await?, "");
        assert_exit(&push(&["--allow-secrets"]).await?, 0, "main");
        // The remote has them now, so they are no news to it on any branch.
        world.model.will_do(&[write("new.txt", "new")]);
        session.job("Three").await?;
        assert_exit(&push(&["--branch", "other"]).await?, 0, "other");
        for text in
            [refused.text, session.get("/secrets").await?.text, session.get("/export?format=ledger").await?.text]
        {
            assert_lacks(&text, KEY);
        }

        // A key that was pasted and committed before it was made an environment value.
        world.does(&[run(DROP_PACKAGES), write("key.js", KEY)]).await?;
        set(world, json!({"API_KEY": KEY})).await?;
        assert_has(&exported(world, &world.session, "own.zip").await?, "key.js (API_KEY)");
        assert_has(&exported(world, &world.session, "own.jsonl").await?, "API_KEY");
        let refused = world.session.post("/push", json!({"url": url, "token": TOKEN, "branch": "own"})).await?;
        assert_problem(&refused, 409, "holds_secrets", "key.js (API_KEY)");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_import_heeds_the_global_gitignore_and_says_what_it_could_not_fetch() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let make = r"mkdir -p home/git; echo private.txt >home/git/ignore
            git init -q app; cd app; echo {} >package.json; touch .gitmodules
            printf 'version https://git-lfs.github.com/spec/v1\noid sha256:%064d\nsize 9000\n' 0 >hero.png
            git add .; git commit -qm One; git bundle create -q ../app.bundle HEAD
            echo mine.txt >.git/info/exclude; touch private.txt mine.txt shared.txt";
        world.outside(make).await?;
        let (_, session) = import_folder(world, "app").await?;
        assert_eq!(
            history_of(world, &session).await?,
            "Import\nOne\n.gitmodules\nhero.png\npackage.json\nshared.txt\n"
        );

        let bundle = std::fs::read(world.stack.path("app.bundle"))?;
        let imported = Answer::to(world.stack.api.request(Method::POST, "/api/imports").body(bundle)).await?;
        let log = json!(*finished(world, imported).await?.0.log().await?).to_string();
        assert_has(&log, "submodules were not fetched");
        assert_has(&log, "LFS files were not fetched: hero.png");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_public_value_never_rewrites_source() -> Result<()> {
    const URL: &str = "https://api.example.test/v1";
    const SITE: &str = "https://shop.example.test";
    with_up(&[NO_BROWSER], async |world| {
        set(world, json!({"VITE_API_URL": URL, "API_URL": URL, "NEXT_PUBLIC_SITE": SITE})).await?;
        let source = format!("export const api = import.meta.env.VITE_API_URL ?? '{URL}'; // {SITE}");
        let log = world.does(&[run(DROP_PACKAGES), write("src/api.ts", &source), run("cat src/api.ts")]).await?;
        assert_eq!(world.session.file("src/api.ts").await?, Some(source.clone()));
        assert_has(results(&log)[2].1, &source);
        assert_eq!(world.session.get("/secrets").await?.ok()?, json!({"files": [], "inLedger": []}));

        let edit = json!({"path": "src/other.ts", "content": source});
        let accepted = world.stack.api.call(Method::PUT, &world.session.path("/file"), edit).await?;
        world.session.finish(&accepted.job_id()?).await?;
        assert_eq!(world.session.file("src/other.ts").await?, Some(source));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_value_stays_hidden_when_it_is_replaced_removed_or_encoded_until_it_is_forgotten() -> Result<()> {
    const GONE: &str = "gone/4242+abcdef";
    with_up(&[NO_BROWSER], async |world| {
        set(world, json!({"API_KEY": KEY, "GONE": GONE})).await?;
        world.does(&[run(DROP_PACKAGES), run("echo $API_KEY $GONE >app.log")]).await?;
        let changed = set(world, json!({"API_KEY": "a+newer/key=4242", "GONE": null})).await?;

        let printed = world.shell("cat app.log | tee copy.txt; echo \"[$GONE]\"").await?;
        assert_has(&printed, "[former value of API_KEY] [former value of GONE]\n[]");
        assert_eq!(
            world.session.file("copy.txt").await?.unwrap(),
            "[former value of API_KEY] [former value of GONE]\n"
        );
        assert_has(&world.shell("node -p 'encodeURIComponent(process.env.API_KEY)'").await?, "[value of API_KEY]");
        world.model.will([Reply::done()]);
        world.session.job(&format!("It was {KEY}")).await?;
        let row = sqlx::query_scalar("SELECT encode(sealed_former_env, 'escape') FROM projects");
        let row: String = row.fetch_one(&world.database().await?).await?;
        let ledger = world.session.get("/export?format=ledger").await?.text;
        for text in [row, ledger, json!(world.requests()).to_string(), world.stack.logs()] {
            assert_lacks(&text, KEY);
            assert_lacks(&text, GONE);
        }

        assert_eq!((&changed["names"], &changed["formerNames"]), (&json!(["API_KEY"]), &json!(["API_KEY", "GONE"])));
        world.siesta(&["env", "forget", &world.session.id, "GONE"]).await?;
        assert_has(&world.shell("cat app.log").await?, &format!("[former value of API_KEY] {GONE}"));
        assert_exit(&world.stack.run(&["env", "forget", &world.session.id, "GONE"]).await?, 1, "no former value");
        Ok(())
    })
    .await
}
