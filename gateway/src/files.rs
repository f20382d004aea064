//! Serves a release's files from the object store. No sandbox is involved.

use axum::{
    body::Bytes,
    http::{HeaderMap, HeaderValue, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use http_range::{HttpRange, HttpRangeParseError};
use percent_encoding::percent_decode_str;
use siesta_history::Blob;
use siesta_store::{SiteFile, SiteRow, StoreError};

use crate::{Gateway, GatewayError, headers::text_of};

const INDEX: &str = "index.html";
const CHUNK_FOLDERS: [&str; 6] = ["assets/", "static/", "_app/", "_astro/", "_next/static/", "_nuxt/"];
const CHUNK_EXTENSIONS: [&str; 4] = [".js", ".mjs", ".css", ".wasm"];

pub async fn serve(gateway: &Gateway, site: &SiteRow, request: &Parts) -> Result<Response, GatewayError> {
    if !request.method.is_safe() {
        return Ok((StatusCode::METHOD_NOT_ALLOWED, [(header::ALLOW, "GET, HEAD")]).into_response());
    }
    let path = path_of(request);
    let mut candidates = vec![path.clone(), format!("{path}/{INDEX}"), format!("{path}.html")];
    // Any other page is one of the app's own routes. A missing script or picture must not be answered with a page.
    let wants_a_page = text_of(&request.headers, header::ACCEPT).is_some_and(|accept| accept.contains("text/html"));
    if wants_a_page || !path.rsplit('/').next().unwrap_or(&path).contains('.') {
        candidates.push(INDEX.into());
    }
    if let Some(file) = gateway.store.release_file(site.release.ok_or(StoreError::NotFound)?, &candidates).await? {
        // A folder's page names its files relative to the folder.
        if wants_a_page && file.path == candidates[1] && !request.uri.path().ends_with('/') {
            let query = request.uri.query().map(|query| format!("?{query}")).unwrap_or_default();
            let folder = format!("/{}/{query}", request.uri.path().trim_start_matches(['/', '\\']));
            return Ok(Redirect::temporary(&folder).into_response());
        }
        return respond(gateway, site, file, &request.headers).await;
    }
    let missing =
        || (StatusCode::NOT_FOUND, [(header::CACHE_CONTROL, "no-store")], "There is no such file.").into_response();
    Ok(serve_former(gateway, site, request).await?.unwrap_or_else(missing))
}

/// Serves a chunk of an earlier release, which a tab that was opened then may still ask for.
pub async fn serve_former(
    gateway: &Gateway,
    site: &SiteRow,
    request: &Parts,
) -> Result<Option<Response>, GatewayError> {
    let Some(served) = site.release.filter(|_| may_be_a_chunk(request.uri.path())) else { return Ok(None) };
    match gateway.store.former_file(site.project, served, &path_of(request)).await? {
        Some(file) => respond(gateway, site, file, &request.headers).await.map(Some),
        None => Ok(None),
    }
}

/// Any other file is one that a person named, and that they may have taken out on purpose.
pub fn may_be_a_chunk(path: &str) -> bool {
    let path = path.trim_start_matches('/');
    let is_code = CHUNK_EXTENSIONS.iter().any(|extension| path.ends_with(extension));
    is_named_after_its_content(path) || is_code && CHUNK_FOLDERS.iter().any(|folder| path.starts_with(folder))
}

fn path_of(request: &Parts) -> String {
    percent_decode_str(request.uri.path()).decode_utf8_lossy().replace('\0', "").trim_matches('/').into()
}

async fn respond(
    gateway: &Gateway,
    site: &SiteRow,
    file: SiteFile,
    asked: &HeaderMap,
) -> Result<Response, GatewayError> {
    let SiteFile { path, blob_id: id } = file;
    let tag = format!("\"{id}\"");
    let mut response = match text_of(asked, header::IF_NONE_MATCH) {
        Some(known) if known.contains(&tag) => StatusCode::NOT_MODIFIED.into_response(),
        _ => {
            let kind = mime_guess::from_path(&path).first_or_octet_stream();
            let kind = if kind.type_() == "text" { format!("{kind}; charset=utf-8") } else { kind.to_string() };
            let content = gateway.history.blob(site.project, Blob::Published(&id)).await?;
            // A part of one version must not be joined to a part of another.
            let is_same_version = text_of(asked, header::IF_RANGE).is_none_or(|known| known == tag);
            let range = text_of(asked, header::RANGE).filter(|_| is_same_version);
            ([(header::CONTENT_TYPE, kind)], part_of(content, range)).into_response()
        }
    };
    let cache = match (is_named_after_its_content(&path), site.password_hash.is_some()) {
        (true, false) => "public, max-age=31536000, immutable",
        (true, true) => "private, max-age=31536000, immutable",
        (false, _) => "no-cache",
    };
    let headers = response.headers_mut();
    headers.extend(HeaderValue::try_from(tag).ok().map(|tag| (header::ETAG, tag)));
    headers.insert(header::ACCEPT_RANGES, HeaderValue::from_static("bytes"));
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static(cache));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    Ok(response)
}

/// A range that is malformed, or is several, gets the whole, as HTTP allows.
fn part_of(content: Bytes, range: Option<&str>) -> Response {
    let size = content.len() as u64;
    match range.map(|range| HttpRange::parse(range, size)).as_ref().map(Result::as_deref) {
        Some(Ok(&[HttpRange { start, length: length @ 1.. }])) => {
            let end = start + length;
            let range = [(header::CONTENT_RANGE, format!("bytes {start}-{}/{size}", end - 1))];
            (StatusCode::PARTIAL_CONTENT, range, content.slice(start as usize..end as usize)).into_response()
        }
        Some(Err(HttpRangeParseError::NoOverlap)) => {
            (StatusCode::RANGE_NOT_SATISFIABLE, [(header::CONTENT_RANGE, format!("bytes */{size}"))]).into_response()
        }
        _ => content.into_response(),
    }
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
