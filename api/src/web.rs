//! The web UI's files, and the headers that keep other people's text from acting as a page.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, Uri, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use siesta_gateway::headers::{OWN_PROCESS, text_of};

use crate::{
    Shared,
    auth::cookies::SIGN_IN,
    problem::{ApiResult, Problem},
};

pub const SIGN_IN_LINK: &str = "/signin";
/// A browser knows a service worker by its address, so that never changes.
const SERVICE_WORKER: &str = "service-worker.js";

#[derive(rust_embed::Embed)]
#[folder = "../web/dist"]
struct Built;

pub fn has_embedded_ui() -> bool {
    Built::get("index.html").is_some()
}

pub async fn serve(State(server): State<Shared>, method: Method, uri: Uri) -> ApiResult<Response> {
    let path = uri.path().trim_start_matches('/');
    if !method.is_safe() || path.starts_with("api/") || path.contains("..") {
        return Err(Problem::not_found("route"));
    }
    let load = async |path: &str| match &server.web_dir {
        Some(folder) => tokio::fs::read(folder.join(path)).await.ok().map(Into::into),
        None => Built::get(path).map(|file| file.data),
    };
    // Assets are named after their content. Any other path is one of the UI's own routes.
    let is_asset = path.starts_with("assets/");
    let (path, cache) = match path {
        _ if is_asset => (path, "public, max-age=31536000, immutable"),
        SERVICE_WORKER => (path, "no-cache"),
        _ => ("index.html", "no-cache"),
    };
    let content = load(path).await.ok_or_else(|| Problem::not_found("file"))?;
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    Ok(([(header::CONTENT_TYPE, kind.as_ref()), (header::CACHE_CONTROL, cache)], content).into_response())
}

/// Whether a browser is loading this as a tab's page, and not as a part of one.
pub fn is_navigation(headers: &HeaderMap) -> bool {
    text_of(headers, HeaderName::from_static("sec-fetch-dest")) == Some("document")
}

/// A preview is on Siesta's own site, so a browser adds Siesta's cookie to whatever the app asks of Siesta. Another
/// origin's page may therefore only link here, and its link cannot put another account in place of the one signed in.
pub async fn refuse_other_pages(State(server): State<Shared>, request: Request, next: Next) -> ApiResult<Response> {
    let headers = request.headers();
    let site = text_of(headers, HeaderName::from_static("sec-fetch-site"));
    // A socket is judged by its `Origin`, which every browser sends.
    if !matches!(site, Some("same-site" | "cross-site")) || headers.contains_key(header::UPGRADE) {
        return Ok(next.run(request).await);
    }
    if !is_navigation(headers) {
        return Err(Problem::forbidden("cross_origin", "This request came from another site's page."));
    }
    if request.uri().path() == SIGN_IN_LINK
        && let Some(cookie) = SIGN_IN.read(&server, headers)
        && server.store.user_by_token(&cookie).await?.is_some()
    {
        return Ok(Redirect::to("/").into_response());
    }
    Ok(next.run(request).await)
}

pub async fn add_security_headers(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let policy = format!(
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; frame-src {}; \
         object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
        server.previews.origins()
    );
    let mut response = next.run(request).await;
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(policy).ok().map(|policy| (header::CONTENT_SECURITY_POLICY, policy)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(header::REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    headers.insert("cross-origin-resource-policy", HeaderValue::from_static("same-origin"));
    headers.extend([OWN_PROCESS]);
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
