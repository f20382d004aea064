//! Bringing a project in from files, and taking one away.

use std::io::{Cursor, Write};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::harness::*;

const MANIFEST: &str = "{\"scripts\": {\"test\": \"true\"}}\n";

pub fn zip_of(files: &[(&str, &[u8])]) -> Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        match name.split_once(" -> ") {
            Some((name, target)) => zip.add_symlink(name, target, SimpleFileOptions::default())?,
            None => zip.start_file(name, SimpleFileOptions::default()).and_then(|()| Ok(zip.write_all(content)?))?,
        }
    }
    Ok(zip.finish()?.into_inner())
}

pub async fn import(world: &World, bytes: Vec<u8>) -> Result<Answer> {
    Answer::to(world.stack.api.request(Method::POST, "/api/imports").body(bytes)).await
}

pub async fn finished(world: &World, imported: Answer) -> Result<(Session, Log)> {
    let session = world.stack.api.session_of(&imported.json);
    let log = session.finish(&imported.job_id()?).await?;
    Ok((session, log))
}

/// Its commits' subjects, newest first, and then its files, as git reads them from an export.
pub async fn history_of(world: &World, session: &Session) -> Result<String> {
    let bundle = session.api.request(Method::GET, &session.path("/export?format=bundle")).send().await?.bytes().await?;
    std::fs::write(world.stack.path("out.bundle"), bundle)?;
    world.outside("rm -rf out; git clone -q out.bundle out; cd out; git log --format=%s; git ls-files").await
}

#[tokio::test]
async fn what_create_vite_makes_is_verified_however_it_was_packed() -> Result<()> {
    with_up(&[], async |world| {
        // The date pins what the templates leave to ranges.
        let make = r"for kind in react vue svelte; do npm create -y vite@9.4.1 -- $kind --template $kind-ts --no-interactive
            echo before=2026-12-26 >$kind/.npmrc; done
            cd react; git init -q; git add .; git commit -qm Begin
            cd ../vue; git init -q; git add .; git commit -qm Begin; git bundle create -q ../vue.bundle HEAD
            cd ../svelte; mkdir .next; truncate -s 1G .next/cache; sed -i 's/$/\r/' *.json *.ts *.html src/*.svelte; sed -i '1s/^/\xef\xbb\xbf/' package.json";
        world.outside(make).await?;
        for source in ["react", "vue.bundle", "svelte"] {
            let printed = world.siesta(&["import", world.stack.path(source).to_str().unwrap()]).await?;
            assert_has(&printed, "ended verified");
        }
        for session in world.stack.api.sessions().await?.iter().filter(|session| session.id != world.session.id) {
            let verdict = verdicts(&session.log().await?).concat();
            assert_has(&verdict, "build:passed test:absent preview:passed start:absent render:passed");
            let is_svelte = session.file("src/App.svelte").await?.is_some();
            assert_eq!(history_of(world, session).await?.contains("Begin\n"), !is_svelte);
            assert_eq!(verdict.contains("typecheck:passed"), is_svelte, "{verdict}");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_zip_as_people_make_it_is_the_same_project_as_a_clean_one() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let marked = format!("\u{feff}{MANIFEST}");
        let untidy = zip_of(&[
            ("My App/package.json", marked.as_bytes()),
            ("My App\\src\\été.js", b"1"),
            ("My App/.DS_Store", b""),
            ("__MACOSX/My App/._package.json", b""),
            ("My App/node_modules/.bin/vite -> /usr/bin/vite", b""),
            ("My App/dist/index.html", b""),
            ("My App/.env", b"KEY=secret"),
            ("My App/.git/info/exclude", b"private.json"),
            ("My App/private.json", b"{}"),
        ])?;
        let clean = zip_of(&[("package.json", MANIFEST.as_bytes()), ("src/été.js", b"1")])?;
        let (untidy, _) = finished(world, import(world, untidy).await?).await?;
        let (clean, _) = finished(world, import(world, clean).await?).await?;
        assert_eq!(history_of(world, &untidy).await?, history_of(world, &clean).await?);
        assert_eq!(untidy.file("package.json").await?.unwrap(), MANIFEST);
        assert_notice(&untidy.log().await?, "import_tidied");

        let worktree = zip_of(&[("package.json", MANIFEST.as_bytes()), (".git", b"gitdir: ../app/.git/worktrees/a")])?;
        let (worktree, _) = finished(world, import(world, worktree).await?).await?;
        assert_has(&json!(*worktree.log().await?).to_string(), "git bundle create");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_script_can_be_run_though_its_zip_has_no_modes() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let files: &[(&str, &[u8])] = &[("package.json", br#"{"scripts": {"test": "./t"}}"#), ("t", b"#!/bin/sh\n")];
        let (_, log) = finished(world, import(world, zip_of(files)?).await?).await?;
        assert_has(&verdicts(&log).concat(), "test:passed");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn imports_that_fail_count_against_a_users_rate() -> Result<()> {
    with_up(&[NO_BROWSER, INVITE, ("SIESTA_USER_JOBS_PER_HOUR", "1")], async |world| {
        let user = world.stack.api.invite("user@example.test").await?;
        let upload = || Answer::to(user.request(Method::POST, "/api/imports").body("a letter"));
        assert_eq!(upload().await?.status, 400);
        assert_problem(&upload().await?, 429, "rate_limited", "imports");
        let fetch = user.call(Method::POST, "/api/imports/git", json!({"url": world.model.url})).await?;
        assert_problem(&fetch, 429, "rate_limited", "imports");
        assert_eq!(world.model.received().len(), 0);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_archive_that_escapes_or_is_too_large_is_refused_and_leaves_nothing() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let with = |name: &str, content: &[u8]| zip_of(&[("package.json", b"{}"), (name, content)]);
        world.outside("git init -q big; cd big; head -c 21M /dev/zero >zeros; git add .; git commit -qm Big; git bundle create -q ../big.bundle HEAD").await?;
        let bundle = std::fs::read(world.stack.path("big.bundle"))?;
        for (bytes, status, cause) in [
            (with("../evil", b"")?, 400, "leads outside"),
            (with("/etc/evil", b"")?, 400, "leads outside"),
            (with("src\\..\\..\\evil", b"")?, 400, "leads outside"),
            (with("src/link -> ../../evil", b"")?, 400, "leads outside"),
            (with("zeros", &vec![0; 21 << 20])?, 413, "zeros is larger than 20 MB"),
            (with("a", b"")?[..60].to_vec(), 400, "cannot be read"),
            (zip_of(&[("notes.txt", b"")])?, 400, "no package.json"),
            (bundle[..bundle.len() - 100].to_vec(), 400, "damaged"),
            (bundle, 413, "zeros is larger than 20 MB"),
            (b"a letter".to_vec(), 400, "bundle"),
        ] {
            let code = if status == 413 { "too_large" } else { "invalid_import" };
            assert_problem(&import(world, bytes).await?, status, code, cause);
        }
        assert_eq!(world.stack.api.sessions().await?.len(), 1);
        assert_eq!(std::fs::read_dir(world.stack.data().join("objects/projects"))?.count(), 1);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_export_runs_by_itself_and_holds_nothing_of_siestas() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let project = format!("/api/projects/{}", world.session.project);
        world.stack.api.call(Method::PATCH, &project, json!({"name": "Café \"Menu\"; ../x"})).await?.ok()?;
        let zip = world.stack.api.request(Method::GET, &world.session.path("/export?format=zip")).send().await?;
        assert_eq!(zip.headers()["content-disposition"], "attachment; filename*=UTF-8''caf%C3%A9-menu-x.zip");
        zip::ZipArchive::new(Cursor::new(zip.bytes().await?))?
            .extract_unwrapped_root_dir(world.stack.path("app"), zip::read::root_dir_common_filter)?;
        let named = world.stack.path("app.ZIP");
        world.siesta(&["export", &world.session.id, "-o", named.to_str().unwrap()]).await?;
        assert!(std::fs::read(named)?.starts_with(b"PK"));
        let serve = r#"cd app; if grep -ril siesta .; then exit 1; fi; npm install --no-audit >&2
            export NO_COLOR=1; timeout 120 npm run dev -- --port 0 >../dev.log & trap "kill $!" EXIT
            until url=$(grep -om1 'http://[^ ]*' ../dev.log); do kill -0 $!; sleep 0.1; done
            node -e "fetch('${url}src/App.tsx').then((page) => page.text()).then(console.log)""#;
        assert_has(&world.outside(serve).await?, "jsxDEV");
        Ok(())
    })
    .await
}
