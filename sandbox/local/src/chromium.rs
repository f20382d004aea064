//! Finds a browser that can run inside a sandbox.

use std::path::PathBuf;

/// Finds an installed Chromium that is not a snap, which cannot run inside a sandbox. Ubuntu's `chromium-browser` is a
/// script that starts one.
pub fn find_chromium() -> Option<PathBuf> {
    let is_snap = |path: &PathBuf| {
        path.starts_with("/snap")
            || path.ends_with("snap")
            || std::fs::read_to_string(path).is_ok_and(|script| script.contains("/snap/"))
    };
    let names = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
    names.into_iter().filter_map(|name| which::which(name).ok()?.canonicalize().ok()).find(|path| !is_snap(path))
}
