//! Telling a picture by its content, whatever it is called.

use imagesize::ImageType;
use sha2::{Digest, Sha256};

use crate::payload::Image;

/// Providers refuse a picture with a longer side.
pub const MAX_PICTURE_SIDE: usize = 8000;

impl Image {
    /// `stem` is its name without an extension.
    pub fn new(bytes: &[u8], stem: &str, media_type: &str, extension: &str) -> Self {
        let image_id = hex::encode(Sha256::digest(bytes));
        Self { image_id, name: format!("{stem}.{extension}"), media_type: media_type.into() }
    }

    /// It is `None` for anything but a PNG, JPEG, GIF or WebP that a model can be shown.
    pub fn of_picture(bytes: &[u8], stem: &str) -> Option<Self> {
        let size = imagesize::blob_size(bytes).ok()?;
        let (media_type, extension) = match imagesize::image_type(bytes).ok()? {
            ImageType::Png => ("image/png", "png"),
            ImageType::Jpeg => ("image/jpeg", "jpg"),
            ImageType::Gif => ("image/gif", "gif"),
            ImageType::Webp => ("image/webp", "webp"),
            _ => return None,
        };
        let fits = (1..=MAX_PICTURE_SIDE).contains(&size.width.max(size.height));
        fits.then(|| Self::new(bytes, stem, media_type, extension))
    }
}
