//! A sandbox outlasts its service's outages, and its work outlasts its machine.

use nix::sys::signal::Signal;

use crate::{
    adapters::start_e2b,
    harness::*,
    outages::{next_wait, waits},
    relay::Relay,
};

const ON_E2B: Settings = &[NO_BROWSER, ("SIESTA_E2B_TEMPLATE", "siesta"), ("SIESTA_SWEEP_SECONDS", "1")];

enum Service {
    Down,
    Up,
}

/// One outage comes between two effects, and another during a command.
async fn waits_for_its_sandbox(
    world: &mut World,
    mut set: impl AsyncFnMut(&mut Stack, Service) -> Result<()>,
) -> Result<()> {
    let (between, last) = (CancellationToken::new(), CancellationToken::new());
    // Only this very sandbox has that file in /tmp.
    let slow_command = run(&format!("{}; sleep 3; cat early.txt /tmp/mark", world.witnessed()));
    world.model.will([
        Reply::calls(&[run(DROP_CHECKS), write("early.txt", "kept "), run("echo here >/tmp/mark")]),
        Reply::calls(&[slow_command]).interrupted_by(Part::Hold(between.clone())),
        Reply::done().interrupted_by(Part::Hold(last.clone())),
    ]);
    let job = world.session.send("Do it").await?;
    until("the second call", || world.requests().len() == 2).await?;
    set(&mut world.stack, Service::Down).await?;
    between.cancel();
    next_wait(&world.session, &job, "sandbox", 0).await?;
    set(&mut world.stack, Service::Up).await?;

    until("the command", || world.marks() == 1).await?;
    let earlier = waits(&world.session.log().await?, &job, "sandbox").len();
    set(&mut world.stack, Service::Down).await?;
    last.cancel();
    next_wait(&world.session, &job, "sandbox", earlier).await?;
    set(&mut world.stack, Service::Up).await?;

    let log = world.session.finish(&job).await?;
    assert_has(log.last_text("tool.result", "output"), "kept here\nExit code 0.");
    assert_eq!(world.marks(), 1);
    assert_nothing_was_lost(world, &log).await
}

async fn assert_nothing_was_lost(world: &World, job: &Log) -> Result<()> {
    assert_ended(job, "verified");
    assert_has(&world.session.file("early.txt").await?.unwrap(), "kept");
    let whole = world.session.log().await?;
    assert!(whole.of("effect.indeterminate").is_empty(), "{}", whole.tail());
    assert!(whole.all("system.notice", "code").iter().all(|code| *code != "sandbox_lost"), "{}", whole.tail());
    Ok(())
}

#[tokio::test]
async fn a_job_waits_for_its_only_sandbox_host_and_goes_on_in_the_same_sandbox() -> Result<()> {
    let (mut stack, model) = stack_with_model(&[NO_BROWSER]).await?;
    stack.start_hosts(1).await?;
    stack.start_up().await?;
    let port = stack.hosts[0].1.rsplit_once(':').unwrap().1.parse()?;
    let set = async |stack: &mut Stack, service: Service| {
        match service {
            Service::Down => {
                stack.hosts[0].0.signal(Signal::SIGKILL);
                stack.hosts[0].0.wait().await?;
            }
            Service::Up => stack.hosts[0] = stack.start_host(0, port).await?,
        }
        Ok(())
    };
    World::run(stack, model, async |world| waits_for_its_sandbox(world, set).await).await?.stack.stop_up().await
}

#[tokio::test]
async fn a_job_waits_for_e2b_and_goes_on_in_the_same_sandbox() -> Result<()> {
    let (mut stack, model) = stack_with_model(ON_E2B).await?;
    let _stand_in = start_e2b(&mut stack).await?;
    let (mut relay, e2b) = (Relay::new()?, stack.settings["E2B_API_URL"].clone());
    relay.lead_to(&e2b).await?;
    stack.settings.extend(["E2B_API_URL", "E2B_SANDBOX_URL"].map(|name| (name.into(), relay.url())));
    stack.start_up().await?;
    let set = async |_: &mut Stack, service: Service| {
        match service {
            Service::Down => relay.cut().await,
            Service::Up => relay.lead_to(&e2b).await?,
        }
        Ok(())
    };
    World::run(stack, model, async |world| waits_for_its_sandbox(world, set).await).await?.stack.stop_up().await
}

async fn with_e2b(test: impl AsyncFnOnce(&mut World) -> Result<()>) -> Result<()> {
    let (mut stack, model) = stack_with_model(ON_E2B).await?;
    let _stand_in = start_e2b(&mut stack).await?;
    stack.start_up().await?;
    World::run(stack, model, test).await?.stack.stop_up().await
}

async fn ask_e2b(stack: &Stack, method: Method, path: &str, body: Value) -> Result<Answer> {
    let request = stack.api.http.request(method, format!("{}{path}", stack.settings["E2B_API_URL"]));
    let request = request.header("x-api-key", &stack.settings["E2B_API_KEY"]);
    Answer::to(if body.is_null() { request } else { request.json(&body) }).await
}

/// The routes of E2B's machines, in the order of its listing.
async fn machines(stack: &Stack) -> Result<Vec<String>> {
    let listed = ask_e2b(stack, Method::GET, "/v2/sandboxes", Value::Null).await?.ok()?;
    let route = |machine: &Value| format!("/sandboxes/{}", machine["sandboxID"].as_str().unwrap());
    Ok(listed.as_array().unwrap().iter().map(route).collect())
}

#[tokio::test]
async fn a_sandbox_that_nears_the_end_of_its_e2b_plan_is_moved_between_two_effects() -> Result<()> {
    with_e2b(async |world| {
        let data = run("mkdir data; echo row >data/db");
        let (job, mut release) =
            world.held_in_model_call(Reply::calls(&[run(DROP_CHECKS), write("early.txt", "kept "), data])).await?;
        let old = machines(&world.stack).await?.remove(0);

        // The model keeps the job at work, and each of its calls is held while the test looks.
        for round in 0.. {
            assert!(round < 20, "the sandbox is still on the machine that is about to end");
            let next = CancellationToken::new();
            world.model.will([Reply::calls(&[run("sleep 1")]).interrupted_by(Part::Hold(next.clone()))]);
            release.cancel();
            release = next;
            until("the next call", || world.requests().len() == round + 2).await?;
            if round == 0 {
                let age = json!({"seconds": 55 * 60});
                ask_e2b(&world.stack, Method::POST, &format!("/stand-in{old}/age"), age).await?.ok()?;
            }
            if !machines(&world.stack).await?.contains(&old) {
                break;
            }
        }
        world.model.will_do(&[run("cat early.txt data/db")]);
        release.cancel();
        let log = world.session.finish(&job).await?;
        assert_eq!(log.last_text("tool.result", "output"), "kept row\nExit code 0.");
        assert!(results(&log).iter().all(|(ok, _)| *ok), "{}", log.tail());
        assert_nothing_was_lost(world, &log).await
    })
    .await
}

#[tokio::test]
async fn one_failed_renewal_at_e2b_stops_no_other_and_loses_no_sandbox() -> Result<()> {
    with_e2b(async |world| {
        for session in [&world.session, &world.stack.api.create_project().await?] {
            session.ask("/open").await?;
            session.preview_url().await?;
        }
        let listed = machines(&world.stack).await?;
        let fail_renewals = async |fail: bool| {
            let route = format!("/stand-in{}/renewals", listed[0]);
            ask_e2b(&world.stack, Method::POST, &route, json!({"fail": fail})).await?.ok()
        };
        let end_of_the_other =
            async || Some(ask_e2b(&world.stack, Method::GET, &listed[1], Value::Null).await.ok()?.json["endAt"].take());
        fail_renewals(true).await?;
        // The first may be that of a sweep which had begun already.
        for _ in 0..3 {
            let before = end_of_the_other().await;
            eventually("a renewal", async || end_of_the_other().await.filter(|end| Some(end) != before.as_ref()))
                .await?;
        }
        assert_eq!(machines(&world.stack).await?, listed);
        fail_renewals(false).await.map(drop)
    })
    .await
}
