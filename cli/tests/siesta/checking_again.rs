//! A commit with no verdict, and a machine with no browser.

use std::{
    fs,
    io::{Cursor, Write},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
};

use zip::{ZipWriter, write::SimpleFileOptions};

use crate::harness::*;

const BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];

fn real_chromium() -> PathBuf {
    BROWSERS.into_iter().find_map(|name| which::which(name).ok()).expect("Chromium is installed")
}

/// A folder that the user whom Siesta runs as can read.
fn open_folder() -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755))?;
    Ok(folder)
}

fn link_entries(from: &Path, to: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<()> {
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)?.flatten().filter(|entry| is_wanted(&entry.file_name().to_string_lossy())) {
        symlink(entry.path(), to.join(entry.file_name()))?;
    }
    Ok(())
}

#[tokio::test]
async fn a_check_that_could_not_be_run_is_tried_again_and_checking_again_is_free() -> Result<()> {
    // The browser fails as many times as the file beside it says. A clean room can write nothing that lasts, but for
    // the package cache.
    let folder = open_folder()?;
    let (browser, failures) = (folder.path().join("browser"), folder.path().join("failures"));
    let script = format!(
        "#!/bin/sh\necho >>/siesta/package-cache/starts\n[ $(wc -l </siesta/package-cache/starts) -gt $(cat {}) ] && exec {} \"$@\"\n",
        failures.display(),
        real_chromium().display()
    );
    fs::write(&browser, script)?;
    fs::set_permissions(&browser, fs::Permissions::from_mode(0o755))?;
    fs::write(&failures, "1")?;
    with_up(&[("SIESTA_CHROMIUM", browser.to_str().unwrap())], async |world| {
        assert_eq!(failed_checks(&world.does(&[run(DROP_CHECKS)]).await?), [""]);

        fs::write(&failures, "1000")?;
        let log = world.does(&[write("notes.txt", "More")]).await?;
        assert_ended(&log, "abandoned");
        assert_notice(&log, "checks_errored");
        assert_eq!((log.of("verification.completed").len(), log.of("turn.started").len()), (0, 1));

        fs::write(&failures, "0")?;
        let (commit, calls) = (world.commit().await?, world.requests().len());
        let ask = || {
            Answer::to(
                world.stack.api.request(Method::POST, &world.session.path("/check")).header("idempotency-key", "a"),
            )
        };
        let accepted = ask().await?;
        assert_eq!((accepted.status, &accepted.json), (202, &ask().await?.json));
        let log = world.session.finish(&accepted.job_id()?).await?;
        assert_ended(&log, "verified");
        assert_eq!(log.all("job.checkpointed", "commitSha"), [&commit]);
        assert_eq!((world.commit().await?, world.requests().len()), (commit, calls));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn trying_again_after_a_failed_repair_checks_and_mends_what_was_committed() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let lint_only = r#"npm pkg set scripts.lint="test ! -e broken"; touch broken"#;
        world.model.will_do(&[run(DROP_PACKAGES), run(lint_only)]);
        assert_ended(&world.hears([Reply::error(401, "The key is wrong")]).await?, "abandoned");

        world.model.will([Reply::done()]);
        let log = world.does(&[run("rm broken")]).await?;
        assert_eq!(failed_checks(&log), ["lint", ""]);
        assert_ended(&log, "verified");
        assert_ended(&world.hears([Reply::done()]).await?, "unverified");
        let listed = world.stack.api.get("/api/projects").await?.json;
        assert_eq!(listed["projects"][0]["lastOutcome"], "verified", "a question does not unverify the app");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_machine_without_chromium_gets_playwrights_and_verifies_nothing_until_it_has() -> Result<()> {
    static IS_SERVED: AtomicBool = AtomicBool::new(false);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for name in ["chrome-headless-shell-linux64/chrome-headless-shell", "chrome-linux/headless_shell", "ffmpeg-linux"] {
        zip.start_file(name, SimpleFileOptions::default().unix_permissions(0o755))?;
        write!(zip, "#!/bin/sh\nexec {} \"$@\"\n", real_chromium().display())?;
    }
    let archive = zip.finish()?.into_inner();
    let download = async move || {
        if IS_SERVED.load(Ordering::SeqCst) { Ok(archive) } else { Err(axum::http::StatusCode::NOT_FOUND) }
    };
    let host = serve(|_| axum::Router::new().fallback(download)).await?;

    // The machine has every program but a browser, and a cache with all but Playwright's.
    let machine = open_folder()?;
    let (programs, cache) = (machine.path().join("bin"), machine.path().join("cache"));
    link_entries("/usr/bin".as_ref(), &programs, |name| !BROWSERS.contains(&name))?;
    let installed = Stack::new(binary(), &[])?.programs().await?;
    link_entries(installed.ancestors().nth(2).unwrap(), &cache, |name| !name.starts_with("chromium"))?;
    let settings = [
        ("PATH", programs.to_str().unwrap()),
        ("SIESTA_CACHE_DIR", cache.to_str().unwrap()),
        ("SIESTA_CHROMIUM", ""),
        ("PLAYWRIGHT_DOWNLOAD_HOST", &host),
    ];
    with_up(&settings, async |world| {
        assert_has(&world.stack.logs(), "Playwright's Chromium could not be fetched");
        let log = world.does(&[run(DROP_CHECKS)]).await?;
        assert_ended(&log, "abandoned");
        assert_has(log.last_text("system.notice", "text"), "Chromium");

        IS_SERVED.store(true, Ordering::SeqCst);
        world.stack.stop_up().await?;
        world.stack.start_up().await?;
        assert_has(&world.siesta(&["check", &world.session.id]).await?, "render     passed");
        assert_has(&world.siesta(&["doctor"]).await?, &format!("Playwright's, at {}", cache.display()));
        Ok(())
    })
    .await
}
