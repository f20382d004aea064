//! OpenID Connect's code flow, with PKCE. The provider is discovered each time, so a new signing key is never missed.

use std::{error::Error, time::Duration};

use openidconnect::{
    AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest,
    HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl, Scope,
    TokenResponse,
    core::{CoreAuthenticationFlow, CoreClient, CoreProviderMetadata, CoreUserInfoClaims},
};
use serde::{Deserialize, Serialize};
use siesta_store::Identity;
use url::Url;

use crate::wire::Signup;

pub const CALLBACK_PATH: &str = "/api/auth/oidc/callback";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

type Client =
    CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointMaybeSet, EndpointMaybeSet>;
pub type Failure = Box<dyn Error + Send + Sync>;

/// It is not `Debug`, because it holds a secret.
#[derive(Clone)]
pub struct Provider {
    pub label: String,
    /// It is kept as it was given, because the provider's must match it to the last slash.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<String>,
    pub public_url: Url,
    /// Who of the provider's users may make an account.
    pub signup: Signup,
}

/// What the browser keeps between its two visits.
#[derive(Serialize, Deserialize)]
pub struct Secrets {
    state: CsrfToken,
    nonce: Nonce,
    verifier: PkceCodeVerifier,
}

impl Provider {
    /// Where to send the browser.
    pub(crate) async fn begin(&self) -> Result<(Url, Secrets), Failure> {
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = self.discover().await?;
        let (url, state, nonce) = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, CsrfToken::new_random, Nonce::new_random)
            .add_scope(Scope::new("email".into()))
            .set_pkce_challenge(challenge)
            .url();
        Ok((url, Secrets { state, nonce, verifier }))
    }

    /// Who came back, and their email. `email_verified` is not read: authentik calls every email unverified, and here
    /// an email only names a new account, as one that is typed at sign-up does.
    pub(crate) async fn finish(
        &self,
        secrets: Secrets,
        state: &str,
        code: String,
    ) -> Result<(Identity, Option<String>), Failure> {
        if secrets.state.secret() != state {
            return Err("the state is not that of this browser's sign-in".into());
        }
        let client = self.discover().await?;
        let exchange = client.exchange_code(AuthorizationCode::new(code))?.set_pkce_verifier(secrets.verifier);
        let tokens = exchange.request_async(&send).await?;
        let id_token = tokens.id_token().ok_or("the provider sent no ID token")?;
        // Zitadel lists a project and all of its apps as audiences. The one that asked is then the authorized party.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let claims = id_token.claims(&verifier, &secrets.nonce)?;
        let asked_by = claims.authorized_party().map(|party| party.as_str());
        if claims.audiences().len() > 1 && asked_by != Some(self.client_id.as_str()) {
            return Err("the ID token has several audiences, and its `azp` is not SIESTA_OIDC_CLIENT_ID".into());
        }
        let email = match claims.email() {
            Some(email) => Some(email.to_string()),
            None => {
                let asking = client.user_info(tokens.access_token().clone(), Some(claims.subject().clone()))?;
                let info: CoreUserInfoClaims = asking.request_async(&send).await?;
                info.email().map(|email| email.to_string())
            }
        };
        Ok((Identity { issuer: self.issuer.clone(), subject: claims.subject().to_string() }, email))
    }

    async fn discover(&self) -> Result<Client, Failure> {
        let metadata = CoreProviderMetadata::discover_async(IssuerUrl::new(self.issuer.clone())?, &send).await?;
        let id = ClientId::new(self.client_id.clone());
        let secret = self.client_secret.clone().map(ClientSecret::new);
        let redirect = RedirectUrl::from_url(self.public_url.join(CALLBACK_PATH)?);
        Ok(CoreClient::from_provider_metadata(metadata, id, secret).set_redirect_uri(redirect))
    }
}

/// The library's own client is of an older reqwest.
async fn send(request: HttpRequest) -> Result<HttpResponse, reqwest::Error> {
    let http =
        reqwest::Client::builder().redirect(reqwest::redirect::Policy::none()).timeout(REQUEST_TIMEOUT).build()?;
    let answer = http.execute(request.try_into()?).await?;
    let mut response = HttpResponse::default();
    *response.status_mut() = answer.status();
    *response.headers_mut() = answer.headers().clone();
    *response.body_mut() = answer.bytes().await?.into();
    Ok(response)
}
