//! Plans of milestones. `chaos.rs` takes one through crashes.

use siesta_testkit::model::milestones;

use crate::harness::*;

fn builds(name: &str) -> [Reply; 2] {
    let calls = [run(DROP_PACKAGES), write(&format!("{name}.txt"), name)];
    [Reply::calls(&calls), Reply::chat(&format!("I made {name} work."), &[])]
}

async fn view(world: &World) -> Result<Value> {
    Ok(world.session.get("/plan").await?.ok()?["plan"].take())
}

fn states(plan: &Value) -> Vec<&str> {
    plan["milestones"].as_array().unwrap().iter().map(|milestone| milestone["state"].as_str().unwrap()).collect()
}

async fn edit(session: &Session, titles: &[&str]) -> Result<Answer> {
    let milestone = |title: &&str| json!({"title": title, "outcome": format!("You can use {title}.")});
    session.call(Method::PATCH, "/plan", json!({"milestones": titles.iter().map(milestone).collect::<Vec<_>>()})).await
}

#[tokio::test]
async fn a_large_request_is_built_by_itself_with_a_small_context_for_each_milestone() -> Result<()> {
    with_up(&[NO_BROWSER, ("SIESTA_MODEL_PRICE", "1/1")], async |world| {
        world.does(&[run("echo earlier-tool-output")]).await?;
        assert_eq!(view(world).await?, Value::Null);
        world.model.will([milestones(["Shop", "Cart"])]);
        world.model.will(builds("shop").into_iter().chain(builds("cart")).chain([Reply::chat("Some advice.", &[])]));
        let built = world.siesta(&["build", "--json", "--session", &world.session.id, "A whole store"]).await?;
        let result: Value = serde_json::from_str(&built)?;
        let plan = &result["milestonePlan"];
        assert_eq!((&result["outcome"], states(plan)), (&json!("verified"), vec!["done", "done"]));
        assert_eq!((plan, &plan["checkpoint"]), (&view(world).await?, &world.commit().await?));
        assert_eq!(
            (&result["spend"]["usage"]["inputTokens"], result["commits"].as_array().unwrap().len()),
            (&json!(6000), 2)
        );
        assert_eq!(plan["reviews"][0]["report"], "Some advice.");
        let tokens = ["spend", "reviewSpend"].map(|part| plan[part]["usage"]["inputTokens"].as_u64().unwrap());
        assert_eq!((tokens, &plan["capUsd"]), ([5000, 1000], &json!(10.0)));
        let log = world.session.log().await?;
        assert_eq!(log.of("job.checkpointed").len(), 2);
        assert_eq!(log.all("system.notice", "code").iter().filter(|code| ***code == "nothing_changed").count(), 1);
        assert_eq!(world.stack.api.get("/api/projects").await?.json["projects"][0]["lastOutcome"], "verified");

        let sent: Vec<_> = world.requests().iter().map(|request| request["messages"].to_string()).collect();
        let (second, reviewer) = (&sent[5], &sent[7]);
        ["A whole store", "Decided.", "I made shop work.", "shop.txt", "(yours) Cart"]
            .iter()
            .for_each(|it| assert_has(second, it));
        ["earlier-tool-output", "tool_calls"].iter().for_each(|it| assert_lacks(second, it));
        assert_has(reviewer, "A whole store");
        ["Decided.", "I made", "Cart", "cart.txt"].iter().for_each(|it| assert_lacks(reviewer, it));
        world.hears([Reply::done()]).await?;
        ["earlier-tool-output", "I made cart work.", "Some advice."]
            .iter()
            .for_each(|it| assert_has(&world.last_request(), it));

        let temporal = world.stack.temporal().await?;
        let child = format!("job-{}", plan["milestones"][1]["jobId"].as_str().unwrap());
        let described = temporal(&["workflow", "describe", "-w", &child, "-o", "json"]).output().await?;
        let parent = &serde_json::from_slice::<Value>(&described.stdout)?["workflowExecutionInfo"]["parentExecution"];
        assert_eq!(parent["workflowId"], format!("plan-{}", plan["planId"].as_str().unwrap()));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_plan_is_edited_steered_paused_and_stopped_and_only_by_those_who_may() -> Result<()> {
    with_up(&[NO_BROWSER, INVITE], async |world| {
        let session = &world.session;
        assert_problem(&session.post("/plan/pause", json!({})).await?, 409, "no_open_plan", "");
        world.model.will([milestones(["One", "Two"])]);
        let planned = session.post("/turns", json!({"message": "Much", "mode": "plan"})).await?.job_id()?;
        assert_eq!(session.wait_for(1, "plan.paused").await?.last_text("plan.paused", "reason"), "proposed");
        assert_problem(&edit(session, &[]).await?, 400, "invalid_plan", "1 to 30");
        assert_problem(&edit(session, &[" "]).await?, 400, "invalid_plan", "Milestone 1");
        let file = world.stack.path("plan.txt");
        std::fs::write(
            &file,
            "\u{feff}1. One: You can use One.\r\n2. Other: You can use Other.\r\n3. Last: You can use Last.\r\n",
        )?;
        assert_has(
            &world.siesta(&["plan", "edit", &session.id, "--milestones", file.to_str().unwrap()]).await?,
            "3. Last",
        );

        let editor = Session { api: world.stack.api.invite("editor@example.test").await?, ..session.clone() };
        let member = json!({"email": "editor@example.test", "role": "editor"});
        session.api.post(&format!("/api/projects/{}/members", session.project), member).await?.ok()?;
        assert_problem(&edit(&editor, &["Theirs"]).await?, 403, "not_allowed", "asked for");
        assert_problem(&editor.post("/plan/resume", json!({})).await?, 403, "not_allowed", "asked for");

        let release = CancellationToken::new();
        let [calls, done] = builds("one");
        world.model.will([calls.interrupted_by(Part::Hold(release.clone())), done]);
        let accept = async || session.post("/accept", json!({"jobId": planned})).await?.job_id();
        let first = accept().await?;
        assert_eq!(accept().await?, first);
        until("the first milestone", || world.model.open_streams() == 1).await?;
        assert_problem(&edit(session, &["Changed", "Other"]).await?, 409, "stale", "Milestone 1");
        world.siesta(&["plan", "steer", &session.id, "Make it green"]).await?;
        assert_eq!(editor.ask("/plan/pause").await?, 204);
        release.cancel();
        let log = session.finish(&first).await?;
        assert_ended(&log, "verified");
        assert_has(&world.last_request(), "Make it green");

        let branch = session.post("/branch", json!({"seq": log.last().unwrap()["seq"]})).await?.ok()?;
        let branch = Session { id: branch["sessionId"].as_str().unwrap().into(), ..session.clone() };
        assert_eq!(branch.get("/plan").await?.json["plan"]["outcome"], "stopped");
        assert_eq!(session.ask("/close").await?, 204);
        assert_eq!((states(&view(world).await?), world.requests().len()), (vec!["done", "waiting", "waiting"], 3));

        // Stopping its job only pauses it.
        let held = || Reply::done().interrupted_by(Part::Hold(CancellationToken::new()));
        world.model.will([held(), held()]);
        for (number, route) in [(4, "/cancel"), (5, "/plan/stop")] {
            assert_eq!(session.ask("/plan/resume").await?, 204);
            until("the second milestone", || world.requests().len() == number).await?;
            assert_eq!(world.last_request().matches("Make it green").count(), 1);
            assert!(session.ask(route).await? < 300);
            session.wait_for(number - 1, "job.completed").await?;
        }
        let plan = view(world).await?;
        assert_eq!((&plan["outcome"], states(&plan)), (&json!("stopped"), vec!["done", "failed", "waiting"]));
        assert_eq!(session.file("one.txt").await?.unwrap(), "one");
        assert_eq!(session.log().await?.all("plan.paused", "byAnother"), [&Value::Null, &json!(true), &Value::Null]);

        // A second look must not have what was stopped built after all.
        world.model.will([Reply::done()]);
        session.finish(&session.post("/review", json!({})).await?.job_id()?).await?;
        assert_has(&world.last_request(), "You can use One.");
        ["Much", "Other", "Last"]
            .iter()
            .for_each(|it| assert_lacks(&world.requests()[5]["messages"][1].to_string(), it));
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_milestone_that_fails_stops_the_plan_at_its_last_checkpoint_and_asks() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let session = &world.session;
        world.model.will([milestones(["Good", "Refused", "Empty", "Unwanted"])].into_iter().chain(builds("good")));
        world.model.will([Reply::calls(&[write("half.txt", "half")]), Reply::error(401, "Wrong key")]);
        session.send("Much").await?;
        let log = session.wait_for(1, "plan.paused").await?;
        let plan = view(world).await?;
        assert_eq!(
            (&plan["paused"]["reason"], states(&plan)),
            (&json!("failed"), vec!["done", "failed", "waiting", "waiting"])
        );
        assert_eq!(log.all("job.checkpointed", "commitSha"), [&world.commit().await?]);
        assert_eq!(session.api.get("/api/projects").await?.json["projects"][0]["paused"], true);

        world.model.will([Reply::done(), Reply::done()]);
        session.post("/plan/steer", json!({"message": "Leave the chart out"})).await?.ok()?;
        assert_eq!(session.ask("/plan/resume").await?, 204);
        assert_eq!(session.wait_for(2, "plan.paused").await?.last_text("plan.paused", "reason"), "unchanged");
        assert_eq!(session.file("half.txt").await?.unwrap(), "half");
        assert_has(&world.requests()[5]["messages"].to_string(), "Leave the chart out");

        // Asked again, the model still finds the third built.
        world.model.will([Reply::done(), Reply::done()]);
        edit(session, &["Good", "Refused", "Empty"]).await?.ok()?;
        session.ask("/plan/resume").await?;
        assert_eq!(session.wait_for(1, "plan.completed").await?.last_text("plan.completed", "outcome"), "verified");
        assert_has(&world.last_request(), "no longer wanted:\\n- Unwanted");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_plan_costs_no_more_than_one_job_may_until_its_owner_says_so() -> Result<()> {
    // Only replies cost anything: $0.10 each, and no call is made with less than $0.256 left.
    with_up(&[NO_BROWSER, ("SIESTA_MODEL_PRICE", "0/1000"), ("SIESTA_MAX_JOB_USD", "0.6")], async |world| {
        world.model.will([milestones(["One", "Two"])].into_iter().chain(builds("one")).chain(builds("two")));
        world.session.send("Much").await?;
        let log = world.session.wait_for(1, "plan.paused").await?;
        assert_eq!(
            [log.last_text("plan.paused", "reason"), log.last_text("turn.failed", "reason")],
            ["cap", "plan_cap_reached"]
        );
        assert_eq!(world.requests().len(), 4);

        world.model.will([Reply::done()]);
        assert_has(&world.siesta(&["continue", &world.session.id]).await?, "The plan ended verified.");
        assert_eq!((&view(world).await?["capUsd"], world.requests().len()), (&json!(1.2), 6));
        assert_eq!(world.session.file("two.txt").await?.unwrap(), "two");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_milestone_whose_repairs_run_out_leaves_the_last_checkpoint_and_starts_no_other() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let session = &world.session;
        world.model.will([milestones(["Good", "Broken", "Later"])].into_iter().chain(builds("good")));
        world.model.will_do(&[run("npm pkg set scripts.lint='test -e mended'")]);
        world.model.will(vec![Reply::done(); 3]);
        session.send("Much").await?;
        let log = session.wait_for(1, "plan.paused").await?;
        let plan = view(world).await?;
        assert_eq!((log.outcome(), states(&plan)), ("exhausted", vec!["done", "failed", "waiting"]));
        assert_eq!(log.all("job.checkpointed", "commitSha"), [&plan["checkpoint"]]);

        world.model.will_do(&[write("mended", "")]);
        world.model.will(builds("later").into_iter().chain([Reply::done()]));
        session.ask("/plan/resume").await?;
        assert_eq!(session.wait_for(1, "plan.completed").await?.last_text("plan.completed", "outcome"), "verified");
        assert_has(&world.requests()[8]["messages"].to_string(), "the check `lint` fails");
        Ok(())
    })
    .await
}
