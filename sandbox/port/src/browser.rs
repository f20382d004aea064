//! The programs that drive Chromium inside a sandbox: the tour, the flows' runner and `browse`.

use crate::Bundle;

/// Where a sandbox finds them, read-only.
pub const FOLDER: &str = "/siesta/browser";
/// This variable is set in a sandbox whose operator has turned the browser off.
pub const TURNED_OFF: &str = "CHROMIUM_TURNED_OFF";

#[derive(rust_embed::Embed)]
#[folder = "../browser"]
#[exclude = "node_modules/*"]
#[exclude = "test/*"]
struct Embedded;

/// What `add-server` copies into a project.
#[derive(rust_embed::Embed)]
#[folder = "../server-kit"]
#[prefix = "server-kit/"]
struct ServerKit;

pub fn bundle() -> Bundle {
    Bundle([Bundle::of::<Embedded>().0, Bundle::of::<ServerKit>().0].concat())
}
