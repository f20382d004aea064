//! What project code can see, reach and use up.

use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use siesta_testkit::{WAIT_TIMEOUT, children_of, processes_mentioning};

use crate::{harness::*, temporal::Console};

#[tokio::test]
async fn it_sees_nothing_of_the_host_and_reaches_only_the_allow_list() -> Result<()> {
    with_up(&[("SIESTA_MODEL_KEY", "sk-very-secret")], async |world| {
        let unlisted = ScriptedModel::start().await?;
        let data = world.stack.data().display().to_string();
        let log = world
            .does(&[
                run(&format!("ls {data} || ls /root || ls /var/lib")),
                run("env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true"),
                run("touch /usr/x || touch /opt/node/x || touch /x"),
                run(&format!("exec 3<>/dev/tcp/{}", world.model.authority().replace(':', "/"))),
                run(&ScriptedModel::witnessed(unlisted.authority(), "mark")),
                run(&world.witnessed()),
            ])
            .await?;
        let results = results(&log);
        assert_eq!(results.iter().map(|(ok, _)| *ok).collect::<Vec<_>>(), [false, true, false, false, true, true]);
        ["sk-very-secret", &world.stack.api.token, "postgres:"]
            .iter()
            .for_each(|secret| assert_lacks(results[1].1, secret));
        assert_has(results[4].1, "403");
        assert_eq!((unlisted.received().len(), world.marks()), (0, 1));

        for (pid, command) in siesta_testkit::processes_mentioning(&world.stack.data()) {
            let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
            assert!(!status.contains("Uid:\t0\t"), "this runs as root: {command}");
        }
        Ok(())
    })
    .await
}

#[tokio::test]
async fn processes_memory_and_disk_are_limited_and_the_sandbox_lives_on() -> Result<()> {
    let limits =
        [("SIESTA_SANDBOX_PROCESSES", "200"), ("SIESTA_SANDBOX_MEMORY_MB", "700"), ("SIESTA_SANDBOX_DISK_MB", "64")];
    with_up(&limits, async |world| {
        // Each stops by itself if its limit does not hold.
        let memory =
            "node -e 'const kept = Array.from({length: 9}, () => Buffer.alloc(1e8, 1)); setTimeout(() => kept, 6e4)'";
        let disk = "for n in 1 2 3 4; do head -c 30M /dev/zero >/tmp/fill$n; done; sleep 60";
        let processes = "sh -c 'for n in $(seq 400); do sleep 60 & done'";
        let log = world.does(&[run(memory), run(disk), run("rm /tmp/fill*"), run(processes)]).await?;
        let results = results(&log);
        assert_has(results[0].1, "700 MB of memory");
        assert_has(results[1].1, "64 MB of disk");
        assert_eq!(results[2], (true, "Exit code 0."));
        assert_has(&results[3].1.to_lowercase(), "fork");
        assert_eq!(world.shell("echo alive").await?, "alive\nExit code 0.");
        assert_eq!(world.session.log().await?.of("preview.stopped").len(), 0);
        Ok(())
    })
    .await
}

/// For a moment that is over within milliseconds.
fn spin_until<T>(look: impl Fn() -> Option<T>) -> T {
    let deadline = Instant::now() + WAIT_TIMEOUT;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "the moment never came");
    }
}

#[tokio::test]
async fn a_sandbox_ends_with_a_keeper_that_is_killed_as_it_starts() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let (session, sandboxes) = (&world.session, world.stack.path("data/sandboxes"));
        let keeper =
            || processes_mentioning(&sandboxes).into_iter().find(|(_, command)| command.contains("sandbox-keeper"));
        let console = Console::of(&world.stack).await?;
        world.shell("true").await?;
        for _ in 0..3 {
            assert!(world.stack.kill_sandbox(&session.id));
            until("the sandbox to end", || keeper().is_none()).await?;
            session.ask("/open").await?;
            let (keeper, _) = spin_until(keeper);
            let bubblewrap = spin_until(|| children_of(keeper).pop());
            let guest = spin_until(|| children_of(bubblewrap).pop());
            // It asks to die with its parent only once it has made its mounts, so it is held up before that.
            kill(guest, Signal::SIGSTOP)?;
            tokio::time::sleep(Duration::from_millis(300)).await;
            kill(keeper, Signal::SIGKILL)?;
            until("bubblewrap to end", || children_of(bubblewrap).is_empty()).await?;
            let _ = kill(guest, Signal::SIGCONT);

            // The resume is tried again, and must not be left to start the sandbox after it has been closed.
            assert_eq!(console.result(&format!("resume-{}", session.id)).await?, "done");
            assert_has(&world.shell("true").await?, "Exit code 0.");
            assert!(!world.stack.guests().is_empty());
        }
        assert_eq!(session.ask("/close").await?, 204);
        until("every guest to end", || world.stack.guests().is_empty()).await
    })
    .await
}

#[tokio::test]
async fn a_sandbox_ends_when_its_folder_is_removed() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let sandboxes = world.stack.path("data/sandboxes");
        world.shell("true").await?;
        // A rename first, as nothing can write into the folder by its old name after that.
        let removed = world.stack.path("data/removed");
        std::fs::rename(sandboxes.join(format!("{}.1", world.session.id)), &removed)?;
        until("its removal", || std::fs::remove_dir_all(&removed).is_ok()).await?;
        until("its keeper to end", || processes_mentioning(&removed).is_empty()).await?;
        assert_has(&world.shell("true").await?, "Exit code 0.");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_sandbox_that_a_delete_has_stopped_is_not_started_again() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let keepers = || -> Vec<_> {
            let processes = processes_mentioning(&world.stack.path("data/sandboxes")).into_iter();
            processes.filter(|(_, command)| command.contains("sandbox-keeper")).map(|(pid, _)| pid).collect()
        };
        // So many files take long to remove, which leaves time for a restart.
        world.shell("mkdir /tmp/many; cd /tmp/many; seq 50000 | xargs touch").await?;
        let (keeper, guest) = (keepers()[0], world.stack.guests()[0]);
        // The delete waits for the keeper, and the resume for the guest, so that both go on at the same moment.
        [keeper, guest].into_iter().try_for_each(|process| kill(process, Signal::SIGSTOP))?;
        world.session.ask("/open").await?;
        world.stack.api.call(Method::DELETE, &format!("/api/projects/{}", world.session.project), Value::Null).await?;
        kill(guest, Signal::SIGKILL)?;
        tokio::time::sleep(Duration::from_secs(4)).await;
        kill(keeper, Signal::SIGCONT)?;
        until("the sandbox to go", || {
            assert!(keepers().iter().all(|found| *found == keeper), "it was started again");
            world.stack.sandboxes().is_empty()
        })
        .await
    })
    .await
}
