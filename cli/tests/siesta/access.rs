//! Taking access back: links end with their maker's right, and a recovered account has no other way in.

use crate::harness::*;

const NEW_PASSWORD: &str = "a newer password";

struct Member {
    api: Api,
    email: String,
    id: String,
}

impl Member {
    async fn join(operator: &Api, name: &str) -> Result<Self> {
        let email = format!("{name}@example.test");
        let api = operator.invite(&email).await?;
        Ok(Self { id: text(&api.get("/api/me").await?.ok()?, "userId"), api, email })
    }

    async fn is_changed(&self, by: &Api, changes: Value) -> Result<()> {
        by.call(Method::PATCH, &format!("/api/admin/users/{}", self.id), changes).await?.ok().map(drop)
    }

    async fn ask_for_reset(&self, from: &Api) -> Result<Answer> {
        from.post(&format!("/api/admin/users/{}/reset", self.id), json!({})).await
    }

    async fn sign_in(&self, password: &str) -> Result<Answer> {
        self.api.post("/api/auth/signin", json!({"email": self.email, "password": password})).await
    }

    async fn token(&self) -> Result<Api> {
        let made = self.api.post("/api/tokens", json!({"name": "script"})).await?.ok()?;
        Api::new(self.api.url.clone(), &text(&made, "token"))
    }

    async fn change_password(&mut self, change: Value) -> Result<()> {
        self.api = self.api.signed_in_by(self.api.call(Method::PUT, "/api/me/password", change).await?)?;
        Ok(())
    }
}

fn text(json: &Value, key: &str) -> String {
    json[key].as_str().unwrap().to_owned()
}

async fn open_reset(api: &Api, link: &Value) -> Result<Answer> {
    api.post("/api/auth/reset", json!({"code": link["code"], "password": NEW_PASSWORD})).await
}

async fn open_invitation(api: &Api, link: &Value) -> Result<Answer> {
    let new = json!({"email": "guest@example.test", "password": Api::PASSWORD, "invitation": link["code"]});
    api.post("/api/auth/signup", new).await
}

async fn works(api: &Api) -> Result<bool> {
    Ok(api.get("/api/me").await?.status == 200)
}

#[tokio::test]
async fn a_link_ends_with_its_makers_right_or_a_newer_link_and_admins_can_withdraw_it() -> Result<()> {
    with_up(&[INVITE], async |world| {
        let operator = &world.stack.api;
        let (user, bystander) = (Member::join(operator, "user").await?, Member::join(operator, "bystander").await?);
        let invite = async |by: &Api, new| by.post("/api/admin/invitations", new).await?.ok();
        let operators_own = bystander.ask_for_reset(operator).await?.ok()?;

        for loss in ["demoted", "disabled", "recovered"] {
            let admin = Member::join(operator, loss).await?;
            admin.is_changed(operator, json!({"admin": true})).await?;
            let (reset, invitation) = (user.ask_for_reset(&admin.api).await?.ok()?, invite(&admin.api, json!({})).await?);
            match loss {
                "demoted" => admin.is_changed(operator, json!({"admin": false})).await?,
                "disabled" => admin.is_changed(operator, json!({"disabled": true})).await?,
                _ => drop(open_reset(operator, &admin.ask_for_reset(operator).await?.ok()?).await?.ok()?),
            }
            admin.is_changed(operator, json!({"admin": true, "disabled": false})).await?;
            assert_problem(&open_reset(operator, &reset).await?, 403, "invalid_reset", "withdrawn");
            assert_problem(&open_invitation(operator, &invitation).await?, 403, "invalid_invitation", "withdrawn");
        }
        open_reset(operator, &operators_own).await?.ok()?;

        let (older, newer) = (user.ask_for_reset(operator).await?.ok()?, user.ask_for_reset(operator).await?.ok()?);
        assert_eq!(open_reset(operator, &older).await?.status, 403);
        let me = operator.get("/api/me").await?.ok()?;
        let listed = json!([{"resetId": newer["resetId"], "userId": user.id, "madeBy": me["userId"], "expiresAt": newer["expiresAt"]}]);
        assert_eq!(operator.get("/api/admin/resets").await?.ok()?["resets"], listed);
        operator.call(Method::DELETE, &format!("/api/admin/resets/{}", text(&newer, "resetId")), json!({})).await?.ok()?;
        assert_eq!(open_reset(operator, &newer).await?.status, 403);
        assert!(works(&user.api).await?);

        let named = json!({"email": "guest@example.test"});
        let (older, newer) = (invite(operator, named.clone()).await?, invite(operator, named).await?);
        assert_eq!(operator.get("/api/admin/invitations").await?.ok()?["invitations"][0]["madeBy"], me["userId"]);
        assert_eq!(open_invitation(operator, &older).await?.status, 403);
        open_invitation(operator, &newer).await?.ok()?;

        // An earlier release recorded no maker. Such a link works until any admin loses the right.
        let (first, second) = (bystander.ask_for_reset(operator).await?.ok()?, user.ask_for_reset(operator).await?.ok()?);
        sqlx::query("UPDATE tokens SET made_by = NULL").execute(&world.database().await?).await?;
        open_reset(operator, &first).await?.ok()?;
        bystander.is_changed(operator, json!({"admin": true})).await?;
        bystander.is_changed(operator, json!({"admin": false})).await?;
        assert_eq!(open_reset(operator, &second).await?.status, 403);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn recovering_or_disabling_an_account_ends_every_other_way_in() -> Result<()> {
    with_up(&[INVITE], async |world| {
        let operator = &world.stack.api;
        let mut user = Member::join(operator, "user").await?;

        let token = user.token().await?;
        user.change_password(json!({"currentPassword": Api::PASSWORD, "password": NEW_PASSWORD})).await?;
        assert!(!works(&token).await?, "a token outlived a change of password");

        let token = user.token().await?;
        let keeping = json!({"currentPassword": NEW_PASSWORD, "password": Api::PASSWORD, "endOtherAccess": false});
        user.change_password(keeping).await?;
        assert!(works(&token).await?);
        user.api = operator.signed_in_by(open_reset(operator, &user.ask_for_reset(operator).await?.ok()?).await?)?;
        assert!(!works(&token).await?, "a token outlived a reset");

        let (token, link) = (user.token().await?, user.ask_for_reset(operator).await?.ok()?);
        user.is_changed(operator, json!({"disabled": false, "allowanceUsd": 1})).await?;
        assert!(works(&token).await? && works(&user.api).await?);
        user.is_changed(operator, json!({"disabled": true})).await?;
        assert_problem(&user.ask_for_reset(operator).await?, 403, "disabled", "Enable it");
        user.is_changed(operator, json!({"disabled": false})).await?;
        assert!(!works(&token).await? && !works(&user.api).await?);
        assert_eq!(open_reset(operator, &link).await?.status, 403);
        user.sign_in(NEW_PASSWORD).await?.ok()?;

        let token = Api::new(
            operator.url.clone(),
            &text(&operator.post("/api/tokens", json!({"name": "a"})).await?.ok()?, "token"),
        )?;
        let first = json!({"email": "operator@example.test", "password": Api::PASSWORD});
        operator.call(Method::PUT, "/api/me/password", first.clone()).await?.ok()?;
        assert!(works(&token).await?, "a first password recovers nothing");
        operator.call(Method::PUT, "/api/me/password", first).await?.ok()?;
        assert!(!works(&token).await? && works(operator).await?);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_reset_lets_in_a_user_who_is_locked_out_and_nobody_who_was_signing_in_meanwhile() -> Result<()> {
    with_up(&[INVITE, ("SIESTA_BEHIND_PROXY", "true")], async |world| {
        let operator = &world.stack.api;
        let user = Member::join(operator, "user").await?;
        for _ in 0..10 {
            assert_eq!(user.sign_in("a wrong guess").await?.status, 401);
        }
        assert_eq!(user.sign_in(Api::PASSWORD).await?.status, 429);
        open_reset(operator, &user.ask_for_reset(operator).await?.ok()?).await?.ok()?;
        user.sign_in(NEW_PASSWORD).await?.ok()?;

        let reset_from_afar = async |code: &Value| {
            let request = operator.request(Method::POST, "/api/auth/reset").header("x-forwarded-for", "192.0.2.1");
            anyhow::Ok(Answer::to(request.json(&json!({"code": code, "password": Api::PASSWORD}))).await?.status)
        };
        for number in 0..=50 {
            assert_eq!(reset_from_afar(&json!("a wrong code")).await?, if number < 50 { 403 } else { 429 });
        }
        assert_eq!(reset_from_afar(&user.ask_for_reset(operator).await?.ok()?["code"]).await?, 200);

        // A sign-in reads the user, checks the password, and only then asks for a cookie.
        let store = siesta_store::Store::connect(&world.stack.database_url()?).await?;
        let (before, _) = store.user_by_email(&user.email).await?.unwrap();
        open_reset(operator, &user.ask_for_reset(operator).await?.ok()?).await?.ok()?;
        let cookie = store.create_cookie(&before, std::time::Duration::from_secs(60)).await;
        assert!(matches!(cookie, Err(siesta_store::StoreError::AccessEnded)), "{cookie:?}");
        Ok(())
    })
    .await
}
