//! Sandbox hosts coming and going.

use nix::sys::signal::Signal;

use crate::harness::*;

pub async fn with_hosts(settings: Settings<'_>, test: impl AsyncFnOnce(&mut World) -> Result<()>) -> Result<()> {
    let (mut stack, model) = stack_with_model(&[("SIESTA_MAX_SANDBOXES", "1"), NO_BROWSER]).await?;
    stack.start_hosts(2).await?;
    stack.settings.remove("SIESTA_MAX_SANDBOXES");
    stack.settings.extend(settings.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    stack.start_roles(1).await?;
    World::run(stack, model, test).await.map(drop)
}

/// The numbers of the hosts that have a sandbox of this session.
pub fn hosts_of(stack: &Stack, session: &Session) -> Vec<usize> {
    let has_it = |number: &usize| {
        let mut folders = std::fs::read_dir(stack.path(&format!("host-{number}/sandboxes"))).unwrap().flatten();
        folders.any(|folder| folder.file_name().to_string_lossy().starts_with(&session.id))
    };
    (0..stack.hosts.len()).filter(has_it).collect()
}

#[tokio::test]
async fn sandboxes_go_where_there_is_room_and_only_the_secret_opens_a_host() -> Result<()> {
    with_hosts(&[("SIESTA_WORKER_SLOTS", "3")], async |world| {
        let hold = CancellationToken::new();
        world.model.will(vec![Reply::done().interrupted_by(Part::Hold(hold.clone())); 6]);
        let mut jobs = Vec::new();
        for number in 1..=6 {
            let session = world.stack.api.create_project().await?;
            jobs.push((session.send("Work").await?, session));
            until("the call", || world.model.open_streams() == number.min(2)).await?;
        }
        let mut hosts = [hosts_of(&world.stack, &jobs[0].1), hosts_of(&world.stack, &jobs[1].1)];
        hosts.sort();
        assert_eq!(hosts, [[0], [1]]);
        assert_notice(&jobs[2].1.wait_for(1, "system.notice").await?, "waiting_for_sandbox");
        hold.cancel();
        for (job, session) in &jobs {
            assert_ended(&session.finish(job).await?, "unverified");
        }

        assert_exit(&world.stack.run(&["doctor"]).await?, 0, &world.stack.hosts[1].1);
        let wrong = world.stack.command(&["doctor"]).env("SIESTA_SANDBOX_SECRET", "x".repeat(32)).output()?;
        assert_exit(&wrong, 1, "is SIESTA_SANDBOX_SECRET the same");
        let short = world.stack.command(&["sandbox-host"]).env("SIESTA_SANDBOX_SECRET", "short").output()?;
        assert_exit(&short, 1, "32 or more");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_draining_host_hands_its_sessions_over_whole_and_a_frozen_one_is_given_up() -> Result<()> {
    with_hosts(&[("SIESTA_SWEEP_SECONDS", "1")], async |world| {
        world.shell("mkdir data; echo precious >data/db").await?;
        let first = hosts_of(&world.stack, &world.session)[0];
        world.stack.hosts[first].0.signal(Signal::SIGTERM);
        assert!(world.stack.hosts[first].0.wait().await?.success());
        assert_has(&world.shell("cat data/db").await?, "precious");
        assert_eq!(hosts_of(&world.stack, &world.session), [1 - first]);
        assert!(world.session.log().await?.all("system.notice", "code").iter().all(|code| *code != "sandbox_lost"));

        let port = world.stack.hosts[first].1.rsplit_once(':').unwrap().1.parse()?;
        world.stack.hosts[first] = world.stack.start_host(first, port).await?;
        let finished = [write("early.txt", "uncommitted\n"), run("rm README.md")];
        world.model.will([Reply::calls(&finished)]);
        world.model.will([Reply::calls(&[run(&format!("{}; sleep 600", world.witnessed()))])]);
        world.model.will_do(&[run(&format!("{DROP_PACKAGES}; test ! -e README.md && cat data/db early.txt"))]);
        let job = world.session.send("Be frozen").await?;
        until("the command", || world.marks() == 1).await?;
        world.stack.hosts[1 - first].0.signal(Signal::SIGSTOP);
        let log = world.session.finish(&job).await?;
        assert_eq!(
            (log.of("effect.indeterminate").len(), results(&log)[3], world.marks()),
            (1, (true, "precious\nuncommitted\nExit code 0."), 1)
        );

        world.stack.hosts[1 - first].0.signal(Signal::SIGCONT);
        until("the sweep", || hosts_of(&world.stack, &world.session) == [first]).await
    })
    .await
}

#[tokio::test]
async fn hosts_that_went_down_together_keep_their_sandboxes_whichever_comes_back_first() -> Result<()> {
    with_hosts(&[], async |world| {
        world.shell("echo same >/tmp/folder").await?;
        let own = hosts_of(&world.stack, &world.session)[0];
        world.stack.hosts.iter_mut().for_each(|(host, _)| host.signal(Signal::SIGSTOP));
        world.model.will_do(&[run("cat /tmp/folder")]);
        let job = world.session.send("Do it").await?;
        world.session.wait_for(1, "job.waiting").await?;

        world.stack.hosts[1 - own].0.signal(Signal::SIGCONT);
        let address = world.stack.hosts[own].1.clone();
        let names_its_host =
            |log: &Log| log.last_text("job.waiting", "text").contains(&format!("reached: the sandbox host {address}"));
        world
            .session
            .wait_until("a wait for that host alone", |log| names_its_host(log) || log.of("job.completed").len() > 1)
            .await?;
        world.stack.hosts[own].0.signal(Signal::SIGCONT);
        assert_eq!(world.session.finish(&job).await?.last_text("tool.result", "output"), "same\nExit code 0.");
        Ok(())
    })
    .await
}
