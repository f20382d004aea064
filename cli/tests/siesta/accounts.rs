//! Signing up and in, tokens, and what admins do.

use crate::harness::*;

const EMAIL: &str = "one@example.test";

async fn sign_in(api: &Api, email: &str, password: &str) -> Result<Answer> {
    api.post("/api/auth/signin", json!({"email": email, "password": password})).await
}

async fn is_signed_in(api: &Api) -> Result<bool> {
    Ok(api.get("/api/me").await?.status == 200)
}

#[tokio::test]
async fn an_invitation_makes_one_account_and_only_while_sign_up_allows() -> Result<()> {
    with_up(&[], async |world| {
        let api = world.stack.api.clone();
        let sign_up = |email: &str, password: &str, code: &Value| {
            api.post("/api/auth/signup", json!({"email": email, "password": password, "invitation": code}))
        };
        assert_problem(&sign_up(EMAIL, Api::PASSWORD, &Value::Null).await?, 403, "signup_closed", "SIESTA_SIGNUP");
        world.stack.stop_up().await?;
        world.stack.settings.insert(INVITE.0.into(), INVITE.1.into());
        world.stack.start_up().await?;

        assert_problem(&sign_up(EMAIL, Api::PASSWORD, &Value::Null).await?, 403, "signup_closed", "invitation");
        let invite = async |new| api.post("/api/admin/invitations", new).await?.ok();
        let code = &invite(json!({"email": EMAIL})).await?["code"];
        assert_problem(
            &sign_up("two@example.test", Api::PASSWORD, code).await?,
            403,
            "invalid_invitation",
            "another email",
        );
        assert_problem(&sign_up(EMAIL, "short", code).await?, 400, "weak_password", "8 to");
        assert_problem(&sign_up("a\0@b", Api::PASSWORD, code).await?, 400, "invalid_email", "email");
        assert_eq!(sign_up(" One@Example.test\r\n", Api::PASSWORD, code).await?.ok()?["email"], EMAIL);
        assert_problem(&sign_up(EMAIL, Api::PASSWORD, code).await?, 403, "invalid_invitation", "used");

        let second = invite(json!({})).await?;
        assert_problem(&sign_up(EMAIL, Api::PASSWORD, &second["code"]).await?, 409, "email_taken", "Sign in");
        let withdraw = format!("/api/admin/invitations/{}", second["invitationId"].as_str().unwrap());
        api.call(Method::DELETE, &withdraw, json!({})).await?.ok()?;
        assert_eq!(sign_up("two@example.test", Api::PASSWORD, &second["code"]).await?.status, 403);

        let stored = sqlx::query_scalar("SELECT password_hash FROM users WHERE email IS NOT NULL");
        let stored: String = stored.fetch_one(&world.database().await?).await?;
        assert!(stored.starts_with("$argon2id$"), "{stored}");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn revoking_resetting_and_disabling_each_end_what_they_should() -> Result<()> {
    with_up(&[INVITE], async |world| {
        let admin = &world.stack.api;
        let first = admin.invite(EMAIL).await?;
        let account = format!("/api/admin/users/{}", first.get("/api/me").await?.json["userId"].as_str().unwrap());
        let made = first.post("/api/tokens", json!({"name": "script"})).await?.ok()?;
        let script = Api::new(admin.url.clone(), made["token"].as_str().unwrap())?;
        let traded = admin.signed_in_by(admin.post("/api/auth/token", json!({"token": script.token})).await?)?;
        let mut socket = script.create_project().await?.socket(0).await?;
        assert_lacks(&first.get("/api/tokens").await?.text, &script.token);
        first
            .call(Method::DELETE, &format!("/api/tokens/{}", made["tokenId"].as_str().unwrap()), json!({}))
            .await?
            .ok()?;
        assert!(!is_signed_in(&script).await? && !is_signed_in(&traded).await? && is_signed_in(&first).await?);

        let change = |current| json!({"currentPassword": current, "password": "second password"});
        assert_problem(
            &first.call(Method::PUT, "/api/me/password", change("guess")).await?,
            401,
            "wrong_password",
            "current",
        );
        let second = first.signed_in_by(first.call(Method::PUT, "/api/me/password", change(Api::PASSWORD)).await?)?;
        assert!(!is_signed_in(&first).await? && is_signed_in(&second).await?);
        assert_problem(&sign_in(admin, EMAIL, Api::PASSWORD).await?, 401, "wrong_password", "email or the password");

        let code = admin.post(&format!("{account}/reset"), json!({})).await?.ok()?["code"].take();
        assert!(
            !is_signed_in(&Api::new(admin.url.clone(), code.as_str().unwrap())?).await?,
            "a reset code is no token"
        );
        let reset = || admin.post("/api/auth/reset", json!({"code": code, "password": "third password"}));
        let check = |code: &Value| admin.post("/api/auth/link", json!({"kind": "reset", "code": code}));
        assert_eq!(check(&code).await?.ok()?["email"], EMAIL);
        let third = admin.signed_in_by(reset().await?)?;
        assert_problem(&check(&code).await?, 403, "invalid_reset", "used");
        assert_problem(&reset().await?, 403, "invalid_reset", "used");
        assert!(!is_signed_in(&second).await?);

        admin.call(Method::PATCH, &account, json!({"admin": true})).await?.ok()?;
        let operator =
            format!("/api/admin/users/{}/reset", admin.get("/api/me").await?.json["userId"].as_str().unwrap());
        assert_problem(&third.post(&operator, json!({})).await?, 403, "protected_account", "operator");
        let code = admin.post(&format!("{account}/reset"), json!({})).await?.ok()?["code"].take();
        admin.call(Method::PATCH, &account, json!({"disabled": true})).await?.ok()?;
        assert!(!is_signed_in(&third).await?);
        assert_problem(&check(&code).await?, 403, "invalid_reset", "disabled");
        let reset = admin.post("/api/auth/reset", json!({"code": code, "password": "fourth password"})).await?;
        assert_problem(&reset, 403, "invalid_reset", "disabled");
        assert_eq!(admin.get("/api/admin/resets").await?.ok()?["resets"], json!([]));
        assert_problem(&sign_in(admin, EMAIL, "third password").await?, 403, "disabled", "admin");

        let closed = async { while socket.next().await.is_some() {} };
        Ok(tokio::time::timeout(siesta_testkit::WAIT_TIMEOUT, closed).await?)
    })
    .await
}

#[tokio::test]
async fn an_email_is_changed_with_the_password_to_one_that_is_nobody_elses() -> Result<()> {
    with_up(&[INVITE], async |world| {
        let admin = &world.stack.api;
        let user = admin.invite(EMAIL).await?;
        admin.invite("taken@example.test").await?;
        let invitation = admin.post("/api/admin/invitations", json!({"email": "invited@example.test"})).await?.ok()?;
        let check = |code: &Value| admin.post("/api/auth/link", json!({"kind": "invitation", "code": code}));
        assert_eq!(check(&invitation["code"]).await?.ok()?["email"], "invited@example.test");
        assert_problem(&check(&json!("made up")).await?, 403, "invalid_invitation", "used");

        let uninvited = json!({"email": "colleague@example.test", "password": Api::PASSWORD});
        assert_problem(&user.call(Method::PUT, "/api/me/email", uninvited).await?, 403, "invalid_invitation", "admin");
        let anothers =
            json!({"email": "colleague@example.test", "password": Api::PASSWORD, "invitation": invitation["code"]});
        assert_problem(&user.call(Method::PUT, "/api/me/email", anothers).await?, 403, "invalid_invitation", "another");

        let code = admin.post("/api/admin/invitations", json!({})).await?.ok()?["code"].take();
        let change = |email, password| {
            user.call(Method::PUT, "/api/me/email", json!({"email": email, "password": password, "invitation": code}))
        };
        assert_problem(&change("new@example.test", "guess").await?, 401, "wrong_password", "current");
        for email in ["Taken@example.test", "invited@example.test"] {
            assert_problem(&change(email, Api::PASSWORD).await?, 409, "email_taken", "email");
        }
        change(" New@example.test", Api::PASSWORD).await?.ok()?;
        assert_eq!(check(&code).await?.status, 403);
        sign_in(admin, "new@example.test", Api::PASSWORD).await?.ok()?;
        assert_eq!(sign_in(admin, EMAIL, Api::PASSWORD).await?.status, 401);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn guesses_are_limited_by_email_and_by_address_across_api_processes() -> Result<()> {
    with_roles(&[INVITE, ("SIESTA_BEHIND_PROXY", "true")], async |world| {
        let (_process, second) = world.second_api().await?;
        let apis = [&world.stack.api, &second];
        apis[0].invite(EMAIL).await?;
        for api in apis.repeat(6) {
            sign_in(api, EMAIL, Api::PASSWORD).await?.ok()?;
        }
        let guesses =
            futures_util::future::try_join_all(apis.repeat(8).into_iter().map(|api| sign_in(api, EMAIL, "guess")))
                .await?;
        assert_eq!(guesses.iter().filter(|answer| answer.status == 401).count(), 10);
        let refused = sign_in(&second, EMAIL, Api::PASSWORD).await?;
        assert_problem(&refused, 429, "rate_limited", "sign in");
        assert!(refused.headers["retry-after"].to_str()?.parse::<u32>()? <= 901);

        let guess = async |number: usize, from: String| {
            let request = apis[number % 2].request(Method::POST, "/api/auth/token").json(&json!({"token": "guess"}));
            anyhow::Ok(Answer::to(request.header("x-forwarded-for", from)).await?.status)
        };
        for number in 0..=50 {
            let status = guess(number, format!("198.51.100.{number}, 2001:db8::{number}")).await?;
            assert_eq!(status, if number < 50 { 401 } else { 429 });
        }
        assert_eq!(guess(0, "192.0.2.1".into()).await?, 401);
        Ok(())
    })
    .await
}
