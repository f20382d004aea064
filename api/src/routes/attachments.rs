//! What a message may carry besides its text: images, and references to things in the preview.

use axum::{
    Json,
    extract::State,
    http::{StatusCode, header},
    response::IntoResponse,
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use siesta_agent::context::SVG;
use siesta_events::{
    MAX_PICTURE_SIDE, SessionId,
    payload::{Image, Reference},
    prefix,
};
use siesta_history::Blob;
use siesta_store::SessionRow;
use utoipa::IntoParams;

use crate::{
    MAX_IMAGE_BYTES, Server, Shared,
    extract::{EditedSession, Id, Query, Upload, ViewedSession},
    problem::{ApiResult, Problem},
    wire::AttachedImage,
};

const MAX_IMAGES: usize = 4;
const MAX_REFERENCES: usize = 10;
const MAX_REFERENCE_BYTES: usize = 2000;
const MAX_PATH_BYTES: usize = 300;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Named {
    name: Option<String>,
}

/// Stores a PNG, JPEG, GIF, WebP or SVG, for messages to name.
#[utoipa::path(post, path = "/api/sessions/{id}/images", operation_id = "uploadImage", params(("id" = SessionId, Path), Named),
    request_body(content_type = "application/octet-stream"), responses((status = 201, body = Image)))]
pub async fn upload(
    State(server): State<Shared>,
    EditedSession(session, _): EditedSession,
    Query(Named { name }): Query<Named>,
    Upload(bytes): Upload<MAX_IMAGE_BYTES>,
) -> ApiResult<(StatusCode, Json<Image>)> {
    let image = describe(&bytes, &name.unwrap_or_default())?;
    server.repositories.history.save_blob(session.project, Blob::Image(&image.image_id), bytes.into()).await?;
    Ok((StatusCode::CREATED, Json(image)))
}

/// An image of this project's. An SVG's scripts never run.
#[utoipa::path(get, path = "/api/sessions/{id}/images/{imageId}", operation_id = "getImage",
    params(("id" = SessionId, Path), ("imageId" = String, Path)), responses((status = 200, content_type = "image/*")))]
pub async fn show(
    State(server): State<Shared>,
    ViewedSession(session, _): ViewedSession,
    Id((_, id)): Id<(SessionId, String)>,
) -> ApiResult<impl IntoResponse> {
    let bytes = stored(&server, &session, &id).await?;
    let headers = [(header::CONTENT_SECURITY_POLICY, "sandbox"), (header::CACHE_CONTROL, "private, max-age=86400")];
    Ok(([(header::CONTENT_TYPE, describe(&bytes, "")?.media_type)], headers, bytes))
}

pub async fn images(server: &Server, session: &SessionRow, attached: &[AttachedImage]) -> ApiResult<Vec<Image>> {
    if attached.len() > MAX_IMAGES {
        return Err(Problem::too_large(format!("A message may have at most {MAX_IMAGES} images.")));
    }
    let mut images: Vec<Image> = Vec::new();
    for AttachedImage { image_id, name } in attached {
        let mut image = describe(&stored(server, session, image_id).await?, name)?;
        // Every pasted screenshot is called image.png.
        while images.iter().any(|other| other.name == image.name) {
            image.name.insert_str(0, &format!("{}-", images.len() + 1));
        }
        images.push(image);
    }
    Ok(images)
}

pub fn checked_references(given: Vec<Reference>) -> ApiResult<Vec<Reference>> {
    let is_long = |given: &Reference| {
        given.text.len() > MAX_REFERENCE_BYTES || given.path.as_ref().is_some_and(|path| path.len() > MAX_PATH_BYTES)
    };
    if given.len() > MAX_REFERENCES || given.iter().any(is_long) {
        return Err(Problem::too_large(format!(
            "A message may have {MAX_REFERENCES} references, each with {MAX_REFERENCE_BYTES} bytes of text and {MAX_PATH_BYTES} of path."
        )));
    }
    Ok(given)
}

async fn stored(server: &Server, session: &SessionRow, id: &str) -> ApiResult<axum::body::Bytes> {
    let missing = || Problem::not_found("image in this project");
    hex::decode(id).ok().filter(|hash| hash.len() == Sha256::output_size()).ok_or_else(missing)?;
    let bytes = server.repositories.history.blob(session.project, Blob::Image(id)).await;
    bytes.map_err(|error| if error.is_missing() { missing() } else { error.into() })
}

/// An image is told by its content, whatever it is called.
fn describe(bytes: &[u8], name: &str) -> ApiResult<Image> {
    let stem = name.rsplit(['/', '\\']).next().map(|name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let words: Vec<_> = stem
        .unwrap_or_default()
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .collect();
    let stem = if words.is_empty() { "image".into() } else { words.join("-") };
    let stem = prefix(&stem, 80);
    let image = Image::of_picture(bytes, stem).or_else(|| is_svg(bytes).then(|| Image::new(bytes, stem, SVG, "svg")));
    image.ok_or_else(|| {
        let detail = format!("An image is a PNG, JPEG, GIF, WebP or SVG, of at most {MAX_PICTURE_SIDE} pixels a side.");
        Problem::invalid("invalid_image", detail)
    })
}

fn is_svg(bytes: &[u8]) -> bool {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    text.trim_start().starts_with('<') && prefix(&text, 4096).contains("<svg") && !text.contains("<html")
}
