//! A project that its owner shares with other accounts.

use crate::harness::*;

const EDITOR: &str = "editor@example.test";
const VIEWER: &str = "viewer@example.test";

/// The routes under a project or a session that are not for its owner alone. A new one is the owner's until it is here.
const FOR_VIEWERS: &str = "get:project get:project/screenshot get:project/sessions get:project/members get:project/env \
    get:project/site get:session post:session/open get:session/events get:session/jobs get:session/ws \
    get:session/files get:session/file get:session/diff get:session/commits get:session/export get:session/request \
    get:session/secrets get:session/plan get:session/images/{imageId}";
const FOR_EDITORS: &str = "post:session/turns patch:session/turns post:session/accept post:session/cancel \
    post:session/approval post:session/restore post:session/check put:session/file post:session/branch \
    post:session/continue post:session/review patch:session/plan post:session/plan/steer post:session/plan/pause \
    post:session/plan/resume post:session/plan/stop post:session/close post:session/images post:session/pull get:project/remote get:session/preview/admin-link \
    get:session/preview/download get:session/preview/outbox get:session/preview/rows get:session/preview/tables";

async fn join(world: &World, email: &str, role: &str) -> Result<(Session, String)> {
    let api = world.stack.api.invite(email).await?;
    let members = format!("/api/projects/{}/members", world.session.project);
    world.stack.api.post(&members, json!({"email": email.to_uppercase(), "role": role})).await?.ok()?;
    let id = api.get("/api/me").await?.json["userId"].as_str().unwrap().to_owned();
    Ok((Session { api, ..world.session.clone() }, id))
}

#[tokio::test]
async fn each_role_reaches_just_its_routes_until_it_is_taken_back() -> Result<()> {
    with_up(&[NO_BROWSER, INVITE], async |world| {
        let (viewer, _) = join(world, VIEWER, "viewer").await?;
        let (editor, editor_id) = join(world, EDITOR, "editor").await?;
        let owner = &world.stack.api;
        let owner_id = owner.get("/api/me").await?.json["userId"].as_str().unwrap().to_owned();
        let project = format!("/api/projects/{}", world.session.project);
        assert_eq!(viewer.api.get("/api/projects").await?.json["projects"][0]["role"], "viewer");

        let document = owner.get("/api/openapi.json").await?.ok()?;
        let mut wrong = Vec::new();
        for (route, operations) in
            document["paths"].as_object().unwrap().iter().filter(|(route, _)| route.contains("{id}"))
        {
            let id = if route.starts_with("/api/projects") { &world.session.project } else { &world.session.id };
            let path = route.replace("{id}", id).replace("{userId}", &owner_id);
            for method in operations.as_object().unwrap().keys() {
                let name = format!("{method}:{}", route.trim_start_matches("/api/").replace("s/{id}", ""));
                let is_in = |list: &str| list.split_whitespace().any(|listed| listed == name);
                for (member, may) in
                    [(&viewer, is_in(FOR_VIEWERS)), (&editor, is_in(FOR_VIEWERS) || is_in(FOR_EDITORS))]
                {
                    // A body that cannot be read keeps a route which lets them in from doing much.
                    let answer =
                        Answer::to(member.api.request(method.to_uppercase().parse()?, &path).body("?")).await?;
                    if (answer.json["code"] == "not_allowed") == may {
                        wrong.push(format!("{name} {}", answer.status));
                    }
                }
            }
        }
        assert_eq!(wrong, [""; 0]);
        assert_problem(&editor.post("/pull", json!({"url": world.model.url})).await?, 403, "not_allowed", "owner");
        for (email, role) in [("nobody@example.test", "viewer"), ("a\0", "viewer"), (VIEWER, "owner")] {
            let refused = owner.post(&format!("{project}/members"), json!({"email": email, "role": role})).await?;
            assert_problem(&refused, 400, "invalid_member", "");
        }

        let old_address = world.session.preview_url().await?;
        let head = world.session.log().await?.len();
        let mut socket = viewer.socket(head).await?;
        world.siesta(&["unshare", &world.session.id, VIEWER]).await?;
        assert_problem(&viewer.get("/events").await?, 404, "not_found", "");
        assert_eq!(viewer.api.get("/api/projects").await?.json["projects"], json!([]));
        assert_eq!(Answer::to(owner.preview(&old_address, "/")).await?.status, 404);
        let new_address = world.session.get("").await?.json["previewUrl"].as_str().unwrap().to_owned();
        while let Some(frame) = socket.next().await {
            assert_lacks(&frame.to_string(), &new_address);
        }

        assert_eq!(
            editor.api.call(Method::DELETE, &format!("{project}/members/{editor_id}"), json!({})).await?.status,
            204
        );
        assert_eq!(world.siesta(&["share", &world.session.id]).await?, "owner   the operator\n");
        assert_eq!(world.session.get("").await?.json["previewUrl"], new_address);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_message_names_its_author_who_pays_for_it_and_alone_can_add_to_it() -> Result<()> {
    with_up(&[NO_BROWSER, INVITE, ("SIESTA_SHARED_MODELS", "compatible/scripted=10/10")], async |world| {
        let (editor, editor_id) = join(world, EDITOR, "editor").await?;
        world.model.will([Reply::done()]);
        let log = editor.job("Say hello").await?;
        let message = log.of("user.message")[0];
        assert_eq!(
            (&message["author"], &message["payer"]),
            (&json!({"userId": editor_id, "email": EDITOR}), &json!("operator"))
        );
        let charged: Vec<String> =
            sqlx::query_scalar("SELECT user_id::text FROM charges").fetch_all(&world.database().await?).await?;
        assert_eq!(charged, [editor_id.as_str()]);

        // The owner is the operator, whose own jobs have no limit.
        let (owners_job, release) = world.held_in_model_call(Reply::done()).await?;
        let steer = editor.post("/turns", json!({"message": "And this", "steer": true})).await?;
        assert_eq!(steer.json["steered"], false);
        let queued = steer.job_id()?;
        let reworded = world.session.call(Method::PATCH, "/turns", json!({"jobId": queued, "message": "More"})).await?;
        assert_problem(&reworded, 403, "not_allowed", "author");
        let account = format!("/api/admin/users/{editor_id}");
        world.stack.api.call(Method::PATCH, &account, json!({"allowanceUsd": 0})).await?.ok()?;
        release.cancel();
        assert_ended(&world.session.finish(&owners_job).await?, "unverified");
        assert_turn_failed(&world.session.finish(&queued).await?, "budget_exceeded", "of the operator's models");

        world.stack.api.call(Method::PATCH, &account, json!({"allowanceUsd": 10})).await?.ok()?;
        let (owners_job, release) = world.held_in_model_call(Reply::done()).await?;
        let queued = editor.send("Later").await?;
        assert_has(&world.siesta(&["share", &world.session.id, EDITOR]).await?, "viewer  editor@");
        release.cancel();
        assert_ended(&world.session.finish(&owners_job).await?, "unverified");
        let jobs = world.session.get("/jobs").await?.json;
        let last = jobs["jobs"].as_array().unwrap().last().unwrap();
        assert_eq!(
            (&last["jobId"], &last["outcome"], world.requests().len()),
            (&json!(queued), &json!("abandoned"), 3)
        );
        Ok(())
    })
    .await
}

#[tokio::test]
async fn an_editor_cannot_make_anothers_job_cost_more() -> Result<()> {
    with_roles(&[NO_BROWSER, INVITE], async |world| {
        let (editor, _) = join(world, EDITOR, "editor").await?;
        world.model.will_do(&[run("true")]);
        let job = world.session.post("/turns", json!({"message": "Do it", "mode": "ask"})).await?.job_id()?;
        let asked = world.session.wait_for(1, "approval.requested").await?;
        let call = asked.last_text("approval.requested", "toolCallId");
        let deny = |note| editor.post("/approval", json!({"toolCallId": call, "approve": false, "note": note}));
        assert_problem(&deny("Build a shop instead").await?, 403, "not_allowed", "author");
        assert_eq!(deny("").await?.status, 204);
        world.session.finish(&job).await?;

        let (job, _) = world.held_in_model_call(Reply::done()).await?;
        world.stack.kill_workers().await?;
        world.stack.kill_call_hosts().await?;
        world.stack.start_worker().await?;
        world.session.wait_for(2, "job.paused").await?;
        world.model.will([Reply::done(), Reply::done()]);
        editor.ask("/open").await?;
        let queued = editor.send("Later").await?;
        assert_eq!(world.session.log().await?.of("job.continued").len(), 1, "only the denial has continued a job");
        world.session.ask("/open").await?;
        assert_ended(&world.session.finish(&job).await?, "unverified");
        world.session.finish(&queued).await.map(drop)
    })
    .await
}
