//! Serves a published app from the object store. No sandbox is involved.

use axum::{
    http::{HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Response},
};
use percent_encoding::percent_decode_str;
use siesta_history::Blob;
use siesta_store::SiteFile;

use crate::{Gateway, GatewayError, headers::text_of};

const INDEX: &str = "index.html";

pub async fn serve(gateway: &Gateway, key: &str, request: Parts) -> Result<Response, GatewayError> {
    let path = percent_decode_str(request.uri.path()).decode_utf8_lossy().replace('\0', "");
    let path = path.trim_matches('/');
    let mut candidates = vec![path.to_owned(), format!("{path}/{INDEX}"), format!("{path}.html")];
    // Any other page is one of the app's own routes. A missing script or picture must not be answered with a page.
    let wants_a_page = text_of(&request.headers, header::ACCEPT).is_some_and(|accept| accept.contains("text/html"));
    if wants_a_page || !path.rsplit('/').next().unwrap_or(path).contains('.') {
        candidates.push(INDEX.into());
    }
    let (project, file) = gateway.store.site_file(key, &candidates).await?;
    if !request.method.is_safe() {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response());
    }
    let Some(SiteFile { path, blob_id: id }) = file else {
        return Ok(
            (StatusCode::NOT_FOUND, [(header::CACHE_CONTROL, "no-store")], "There is no such file.").into_response()
        );
    };
    let tag = format!("\"{id}\"");
    let mut response = match text_of(&request.headers, header::IF_NONE_MATCH) {
        Some(known) if known.contains(&tag) => StatusCode::NOT_MODIFIED.into_response(),
        _ => {
            let kind = mime_guess::from_path(&path).first_or_octet_stream();
            let kind = if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() };
            ([(header::CONTENT_TYPE, kind)], gateway.history.blob(project, Blob::Published(&id)).await?).into_response()
        }
    };
    let cache = if is_named_after_its_content(&path) { "public, max-age=31536000, immutable" } else { "no-cache" };
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(tag).ok().map(|tag| (header::ETAG, tag)));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(cache));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

/// As bundlers name them: `assets/index-B7kQ_x2a.js`. `assets/hero-portrait.jpg` was copied from `public/`, and may
/// change.
fn is_named_after_its_content(path: &str) -> bool {
    let stem = path.strip_prefix("assets/").and_then(|name| name.rsplit_once('.')).map_or("", |(stem, _)| stem);
    let hash = stem.len().checked_sub(9).and_then(|start| stem.get(start..)?.strip_prefix('-')).unwrap_or_default();
    let capitals = hash.chars().skip(1).filter(char::is_ascii_uppercase).count();
    let is_mixed = hash.contains(char::is_lowercase) && capitals + usize::from(hash.contains(char::is_numeric)) > 1;
    is_mixed || path.starts_with("_app/immutable/") || path.starts_with("_next/static/")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_name_that_cannot_be_a_persons_is_cached_for_good() {
        let names = [
            "assets/index-B7kQ_x2a.js",
            "assets/a-B-cXd4e5.css",
            "assets/logo-DarkMode.png",
            "assets/top-Banner01.png",
            "assets/hero-portrait.jpg",
            "assets/logo-20260101.png",
            "a-B7kQ_x2a.js",
            "assets/é.js",
        ];
        assert_eq!(
            names.map(super::is_named_after_its_content),
            [true, true, false, false, false, false, false, false]
        );
    }
}
