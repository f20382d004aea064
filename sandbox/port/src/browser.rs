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

/// One of a new project's files as `add-server` leaves it, if that writes or edits the file.
pub fn as_the_server_kit_has_it(path: &str) -> Option<Vec<u8>> {
    let names = [format!("server-kit/files/{path}"), format!("server-kit/edited/{path}.txt")];
    names.iter().find_map(|name| ServerKit::get(name)).map(|file| file.data.into_owned())
}
