//! Installing conda-forge packages, with micromamba from its makers if this machine has none.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};

const RELEASE: &str = "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0";

pub fn install(cache: &Path, prefix: &Path, packages: &[&str]) -> Result<()> {
    let micromamba = which::which("micromamba").or_else(|_| own_micromamba(cache))?;
    // Paths are written into the programs, so they are installed in place; what is there is a broken earlier try.
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    let downloads = tempfile::tempdir_in(cache)?;
    let mut create = Command::new(micromamba);
    create
        .args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"])
        .arg(prefix);
    super::run(create.args(packages).env("MAMBA_ROOT_PREFIX", downloads.path())).map(drop)
}

fn own_micromamba(cache: &Path) -> Result<PathBuf> {
    let path = cache.join("micromamba");
    if !path.exists() {
        let platform = match (std::env::consts::OS, std::env::consts::ARCH) {
            ("linux", "x86_64") => "linux-64",
            ("linux", "aarch64") => "linux-aarch64",
            ("macos", "x86_64") => "osx-64",
            ("macos", "aarch64") => "osx-arm64",
            (system, processor) => bail!("there is no micromamba for {system} on {processor}"),
        };
        let url = format!("{RELEASE}/micromamba-{platform}");
        eprintln!("Fetching {url}");
        let program = fetch_on_own_runtime(&url).context(
            "could not download micromamba, which installs Siesta's database and other programs. Check this machine's \
             internet connection, and start again. If it may not reach github.com, put a `micromamba` on PATH. The cause",
        )?;
        let staged = cache.join("micromamba.staged");
        fs::write(&staged, program)?;
        super::make_executable(&staged)?;
        fs::rename(staged, &path)?;
    }
    Ok(path)
}

/// Downloads a file and verifies its checksum. The runtime is dropped afterwards, so that the process has one thread
/// again when it gives up root.
fn fetch_on_own_runtime(url: &str) -> Result<Vec<u8>> {
    siesta_agent::models::use_ring_for_tls();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let get = async |url: &str| anyhow::Ok(reqwest::get(url).await?.error_for_status()?.bytes().await?);
        let program = get(url).await?;
        let published = get(&format!("{url}.sha256")).await?;
        let checksum = hex::encode(Sha256::digest(&program));
        ensure!(published.starts_with(checksum.as_bytes()), "its checksum is not the one that its makers published");
        Ok(program.into())
    })
}

#[cfg(test)]
mod tests {
    use axum::{Router, routing::get};

    use super::*;

    #[test]
    fn a_download_is_used_only_if_its_checksum_matches() {
        let checksum = format!("{}\n", hex::encode(Sha256::digest("program")));
        let releases = Router::new()
            .route("/good", get("program"))
            .route("/good.sha256", get(checksum.clone()))
            .route("/changed", get("another program"))
            .route("/changed.sha256", get(checksum));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        runtime.spawn(axum::serve(listener, releases).into_future());

        assert_eq!(fetch_on_own_runtime(&format!("http://{address}/good")).unwrap(), b"program");
        assert!(
            fetch_on_own_runtime(&format!("http://{address}/changed")).unwrap_err().to_string().contains("checksum")
        );
    }
}
