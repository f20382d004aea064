//! Every route, as a stranger, as another user and from another site. It walks the OpenAPI document, so a new route
//! is either covered at once or fails here until it is given a case.

use crate::harness::*;

/// What a second user gets from the routes that name no project or session.
enum Case {
    Public,
    Refused(u16, &'static str),
    /// It answers about the caller alone.
    Own,
}

fn case_of(method: &str, route: &str) -> Case {
    match (method, route) {
        (_, "/livez" | "/readyz" | "/signin" | "/api/domains/served") => Case::Public,
        _ if route.starts_with("/api/auth") => Case::Public,
        _ if route.starts_with("/api/projects/{id}") || route.starts_with("/api/sessions/{id}") => {
            Case::Refused(404, "not_found")
        }
        ("delete", "/api/tokens/{tokenId}") => Case::Refused(404, "not_found"),
        _ if route.starts_with("/api/me/notifications/") => Case::Refused(404, "not_found"),
        _ if route.starts_with("/api/admin/") || route == "/metrics" => Case::Refused(403, "admin_only"),
        (_, "/api/models/ollama" | "/api/models/shared") => Case::Refused(403, "operator_only"),
        (
            _,
            "/api/me"
            | "/api/me/password"
            | "/api/me/email"
            | "/api/me/notifications"
            | "/api/tokens"
            | "/api/models"
            | "/api/projects"
            | "/api/imports"
            | "/api/imports/git",
        ) => Case::Own,
        _ => panic!("{method} {route} has no second-user case"),
    }
}

#[tokio::test]
async fn every_route_refuses_strangers_other_users_and_other_sites() -> Result<()> {
    with_up(&[INVITE], async |world| {
        let owner = &world.stack.api;
        let token = owner.post("/api/tokens", json!({"name": "the owner's"})).await?.ok()?;
        world.model.will([Reply::calls(&[("ready", json!({}))])]);
        owner.post("/api/models", json!({"model": "compatible/owners-own", "url": world.model.url})).await?.ok()?;
        let hook = json!({"kind": "webhook", "address": world.model.url});
        let channel = owner.post("/api/me/notifications", hook).await?.ok()?;
        let channel_id = channel["channelId"].as_str().unwrap();
        let me = owner.get("/api/me").await?.ok()?;
        let (token_id, user_id) = (token["tokenId"].as_str().unwrap(), me["userId"].as_str().unwrap());

        let (other, admin) = (owner.invite("other@example.test").await?, owner.invite("admin@example.test").await?);
        let promoted = format!("/api/admin/users/{}", admin.get("/api/me").await?.json["userId"].as_str().unwrap());
        owner.call(Method::PATCH, &promoted, json!({"admin": true})).await?.ok()?;
        let reset = owner.post(&format!("{promoted}/reset"), json!({})).await?.ok()?;
        let reset_id = reset["resetId"].as_str().unwrap();
        let stranger = Api::new(owner.url.clone(), "wrong")?;

        let document = stranger.get("/api/openapi.json").await?.ok()?;
        for (route, operations) in document["paths"].as_object().unwrap() {
            let id = if route.starts_with("/api/projects") { &world.session.project } else { &world.session.id };
            let path = route
                .replace("{id}", id)
                .replace("{tokenId}", token_id)
                .replace("{channelId}", channel_id)
                .replace("{userId}", user_id)
                .replace("{resetId}", reset_id);
            for (name, operation) in operations.as_object().unwrap() {
                let (method, case): (Method, _) = (name.to_uppercase().parse()?, case_of(name, route));
                let ask = |api: &Api| Answer::to(api.request(method.clone(), &path));
                assert_eq!(matches!(case, Case::Public), !operation["security"].is_null(), "{route}");
                if !matches!(case, Case::Public) {
                    assert_problem(&ask(&stranger).await?, 401, "unauthenticated", "token");
                }
                let answer = ask(&other).await?;
                [&world.session.project, token_id, user_id, reset_id, channel_id, "owners-own"]
                    .iter()
                    .for_each(|theirs| assert_lacks(&answer.text, theirs));
                if let Case::Refused(status, code) = case {
                    assert_problem(&answer, status, code, "");
                    if status == 404 {
                        assert_problem(&ask(&admin).await?, status, code, "");
                    }
                }
                if method != Method::GET || route.ends_with("/ws") {
                    let request = owner.request(method, &path).header("upgrade", "websocket");
                    let from_a_preview = request.header("origin", owner.url.replace("127.0.0.1", "app.localhost"));
                    assert_problem(&Answer::to(from_a_preview).await?, 403, "cross_origin", "another site");
                }
            }
        }
        assert_has(&owner.get("/api/admin/resets").await?.text, reset_id);
        let theirs = Session { api: other.clone(), ..world.session.clone() };
        assert_has(&theirs.socket(0).await.err().unwrap().to_string(), "404");
        other.call(Method::DELETE, "/api/models?model=compatible/owners-own", json!({})).await?.ok()?;
        assert_has(&owner.get("/api/models").await?.text, "owners-own");
        assert_eq!((stranger.get("/livez").await?.status, stranger.get("/readyz").await?.status), (200, 200));
        Ok(())
    })
    .await
}
