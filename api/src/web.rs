//! The web UI's files, and the headers that keep other people's text from acting as a page.

use axum::{
    extract::{Request, State},
    http::{HeaderValue, Method, Uri, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

use crate::{
    Shared,
    problem::{Problem, Reply},
};

#[derive(rust_embed::Embed)]
#[folder = "web/dist"]
struct Built;

pub fn has_embedded_ui() -> bool {
    Built::get("index.html").is_some()
}

pub async fn serve(State(server): State<Shared>, method: Method, uri: Uri) -> Reply<Response> {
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
    let (path, cache) =
        if is_asset { (path, "public, max-age=31536000, immutable") } else { ("index.html", "no-cache") };
    let content = load(path).await.ok_or_else(|| Problem::not_found("file"))?;
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    Ok(([(header::CONTENT_TYPE, kind.as_ref()), (header::CACHE_CONTROL, cache)], content).into_response())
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
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}
