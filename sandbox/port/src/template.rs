//! The app that every project starts as, embedded in the binary.

use crate::{Bundle, proto::File};

/// An empty file in the workspace of a sandbox that was restarted without the template that it had been made on.
pub const MISSING_MARKER: &str = "node_modules/.template-missing";

#[derive(rust_embed::Embed)]
#[folder = "../template"]
#[exclude = "node_modules/*"]
#[exclude = "dist/*"]
struct Embedded;

pub fn bundle() -> Bundle {
    Bundle::of::<Embedded>()
}

pub fn files() -> Vec<File> {
    bundle().0
}
