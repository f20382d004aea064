//! OpenID Connect against a provider that can be made to lie. The browser tests use a real one.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    routing::{get, post},
};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use ring::signature::{Ed25519KeyPair, KeyPair};

use crate::harness::*;

const KEY: [u8; 32] = [1; 32];

struct Provider {
    url: String,
    next_token: Arc<Mutex<String>>,
}

impl Provider {
    async fn start() -> Result<Self> {
        let next_token = Arc::new(Mutex::new(String::new()));
        let token = next_token.clone();
        let issue = move || {
            std::future::ready(Json(
                json!({"access_token": "a", "token_type": "Bearer", "id_token": *token.lock().unwrap()}),
            ))
        };
        let public = BASE64.encode(Ed25519KeyPair::from_seed_unchecked(&KEY).unwrap().public_key());
        let url = serve(|url| {
            let metadata = json!({
                "issuer": url, "authorization_endpoint": format!("{url}/authorize"), "jwks_uri": format!("{url}/keys"),
                "token_endpoint": format!("{url}/token"), "response_types_supported": ["code"],
                "userinfo_endpoint": format!("{url}/userinfo"),
                "subject_types_supported": ["public"], "id_token_signing_alg_values_supported": ["EdDSA"],
            });
            Router::new()
                .route("/.well-known/openid-configuration", get(Json(metadata)))
                .route(
                    "/keys",
                    get(Json(json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "use": "sig", "x": public}]}))),
                )
                .route("/token", post(issue))
                .route("/userinfo", get(Json(json!({"sub": "zitadel", "email": "zitadel@example.test"}))))
        });
        Ok(Self { url: url.await?, next_token })
    }

    /// One visit, in which the provider asserts `claims` over honest ones. Returns the callback's answer.
    async fn visit(&self, api: &Api, query: &str, claims: Value, key: [u8; 32]) -> Result<Answer> {
        let begun = api.get(&format!("/api/auth/oidc?{query}")).await?;
        let asked: HashMap<_, _> =
            url::Url::parse(begun.headers["location"].to_str()?)?.query_pairs().into_owned().collect();
        assert_eq!(asked["code_challenge_method"], "S256");
        let now = chrono::Utc::now().timestamp();
        let mut all = json!({"iss": self.url, "aud": "siesta", "sub": "one", "iat": now, "exp": now + 600,
            "nonce": asked["nonce"], "email": "one@example.test", "state": asked["state"]});
        all.as_object_mut().unwrap().extend(claims.as_object().unwrap().clone());
        all.as_object_mut().unwrap().retain(|_, claim| !claim.is_null());
        let signed = [json!({"alg": "EdDSA"}), all.clone()].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = BASE64.encode(Ed25519KeyPair::from_seed_unchecked(&key).unwrap().sign(signed.as_bytes()));
        *self.next_token.lock().unwrap() = format!("{signed}.{signature}");
        let back = api
            .request(Method::GET, &format!("/api/auth/oidc/callback?code=c&state={}", all["state"].as_str().unwrap()));
        Answer::to(back.header("cookie", begun.headers["set-cookie"].to_str()?.split(';').next().unwrap())).await
    }
}

#[tokio::test]
async fn only_an_honest_token_signs_in_and_an_email_alone_joins_no_account() -> Result<()> {
    let provider = Provider::start().await?;
    let settings = [
        INVITE,
        ("SIESTA_OIDC_ISSUER", &provider.url),
        ("SIESTA_OIDC_CLIENT_ID", "siesta"),
        ("SIESTA_PUBLIC_URL", "http://localhost"),
    ];
    with_up(&settings, async |world| {
        let (admin, nobody) = (&world.stack.api, Api::new(world.stack.api.url.clone(), "")?);
        let invite = async || {
            anyhow::Ok(format!(
                "invitation={}",
                admin.post("/api/admin/invitations", json!({})).await?.json["code"].as_str().unwrap()
            ))
        };
        let ends_at = async |api, query: &str, claims, key| {
            anyhow::Ok(provider.visit(api, query, claims, key).await?.headers["location"].to_str()?.to_owned())
        };
        let invited = invite().await?;
        for lie in [
            json!({"nonce": "other"}),
            json!({"state": "other"}),
            json!({"aud": "other"}),
            json!({"iss": "http://127.0.0.1:1"}),
            json!({"exp": 1}),
            json!({"aud": ["siesta", "other"]}),
            json!({"aud": ["siesta", "other"], "azp": "other"}),
            json!({"aud": ["other", "project"], "azp": "siesta"}),
        ] {
            assert_eq!(ends_at(&nobody, &invited, lie.clone(), KEY).await?, "/?signin=oidc_failed", "{lie}");
        }
        assert_eq!(ends_at(&nobody, &invited, json!({}), [2; 32]).await?, "/?signin=oidc_failed");
        assert_eq!(ends_at(&nobody, "", json!({}), KEY).await?, "/?signin=signup_closed");
        let email_after = async |query: &str, claims| {
            let user = nobody.signed_in_by(provider.visit(&nobody, query, claims, KEY).await?)?;
            anyhow::Ok(user.get("/api/me").await?.json["email"].take())
        };
        assert_eq!(email_after(&invited, json!({})).await?, "one@example.test");
        assert_eq!(email_after("", json!({"email": "renamed@example.test"})).await?, "one@example.test");

        let two = admin.invite("two@example.test").await?;
        let as_two = json!({"sub": "two", "email": "two@example.test"});
        assert_eq!(ends_at(&nobody, &invite().await?, as_two.clone(), KEY).await?, "/?signin=email_taken");
        assert_eq!(ends_at(&two, "link=true", json!({}), KEY).await?, "/?signin=identity_taken");
        assert_eq!(ends_at(&two, "link=true", as_two.clone(), KEY).await?, "/");
        assert_eq!(email_after("", as_two).await?, "two@example.test");
        let from_elsewhere = two.request(Method::GET, "/api/auth/oidc?link=true").header("sec-fetch-site", "same-site");
        assert_problem(&Answer::to(from_elsewhere).await?, 403, "cross_origin", "another site");
        Ok(())
    })
    .await
}

async fn with_open_sign_up(test: impl AsyncFnOnce(&Api, &Provider) -> Result<()>) -> Result<()> {
    let provider = Provider::start().await?;
    let settings = [
        ("SIESTA_OIDC_SIGNUP", "open"),
        ("SIESTA_OIDC_ISSUER", &provider.url),
        ("SIESTA_OIDC_CLIENT_ID", "siesta"),
        ("SIESTA_PUBLIC_URL", "http://localhost"),
    ];
    with_up(&settings, async |world| test(&world.stack.api, &provider).await).await
}

#[tokio::test]
async fn the_tokens_of_a_stock_zitadel_and_a_stock_authentik_make_accounts() -> Result<()> {
    with_open_sign_up(async |api, provider| {
        // Zitadel names the project and each of its apps, and gives the email only when it is asked for.
        let zitadel =
            json!({"sub": "zitadel", "aud": ["sibling", "siesta", "project"], "azp": "siesta", "email": null});
        let authentik = json!({"sub": "authentik", "email": "authentik@example.test", "email_verified": false});
        let claims_its_email = json!({"sub": "other", "email": "zitadel@example.test", "email_verified": false});
        let mut endings = Vec::new();
        for claims in [zitadel, authentik, claims_its_email, json!({"sub": "blank", "email": ""})] {
            endings.push(provider.visit(api, "", claims, KEY).await?.headers["location"].to_str()?.to_owned());
        }
        assert_eq!(endings, ["/", "/", "/?signin=email_taken", "/?signin=no_email"]);
        let users = api.get("/api/admin/users").await?.ok()?;
        assert_eq!(users["users"][1]["email"], "zitadel@example.test");
        assert_eq!(users["users"][2]["email"], "authentik@example.test");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_reset_unlinks_single_sign_on_and_a_first_password_does_not() -> Result<()> {
    with_open_sign_up(async |api, provider| {
        let user = api.signed_in_by(provider.visit(api, "", json!({}), KEY).await?)?;
        let id = user.get("/api/me").await?.ok()?["userId"].take();
        user.call(Method::PUT, "/api/me/password", json!({"password": Api::PASSWORD})).await?.ok()?;
        let user = api.signed_in_by(provider.visit(api, "", json!({}), KEY).await?)?;
        let before = user.get("/api/me").await?.ok()?;

        let link = api.post(&format!("/api/admin/users/{}/reset", id.as_str().unwrap()), json!({})).await?.ok()?;
        let after =
            api.post("/api/auth/reset", json!({"code": link["code"], "password": Api::PASSWORD})).await?.ok()?;
        assert_eq!(provider.visit(api, "", json!({}), KEY).await?.headers["location"], "/?signin=email_taken");
        assert_eq!([&before["hasIdentity"], &after["hasIdentity"]], [true, false]);
        Ok(())
    })
    .await
}
