//! What the list of projects says of each.

use crate::harness::*;

async fn card(session: &Session) -> Result<Value> {
    session.api.get(&format!("/api/projects/{}", session.project)).await?.ok()
}

fn retitle(title: &str) -> (&'static str, Value) {
    run(&format!("sed -i 's|<title>.*</title>|<title>{title}</title>|' index.html"))
}

#[tokio::test]
async fn a_card_has_the_apps_name_and_why_its_job_ended_and_moves_only_with_work() -> Result<()> {
    with_up(&[NO_BROWSER], async |world| {
        let (api, session) = (&world.stack.api, &world.session);
        world.hears([Reply::error(401, "That key is wrong")]).await?;
        let failed = card(session).await?;
        assert_eq!((&failed["name"], &failed["lastStopped"]), (&json!("Do it"), &json!(false)));
        assert_has(failed["lastCause"].as_str().unwrap(), "That key is wrong");

        let (job, _hold) = world.held_in_model_call(Reply::done()).await?;
        session.post("/cancel", json!({})).await?.ok()?;
        session.finish(&job).await?;
        let stopped = card(session).await?;
        assert_eq!((&stopped["lastStopped"], &stopped["lastCause"]), (&json!(true), &Value::Null));

        world.does(&[run(DROP_PACKAGES), retitle("Tip Splitter")]).await?;
        let built = card(session).await?;
        assert_eq!((&built["name"], &built["lastStopped"]), (&json!("Tip Splitter"), &json!(false)));

        let other = api.create_project().await?;
        world.model.will([Reply::done()]);
        other.job("Later work").await?;
        assert_eq!(session.ask("/close").await?, 204);
        assert_eq!(api.get("/api/projects").await?.ok()?["projects"][0]["projectId"], other.project);

        api.call(Method::PATCH, &format!("/api/projects/{}", other.project), json!({"name": "Mine"})).await?.ok()?;
        world.model.will_do(&[run(DROP_PACKAGES), retitle("The agent’s")]);
        other.job("Give it a title").await?;
        assert_eq!(card(&other).await?["name"], "Mine");
        Ok(())
    })
    .await
}
