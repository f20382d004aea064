//! A real S3 server on loopback: SeaweedFS, which is installed from conda-forge when it is first needed.

use std::{fs::File, path::PathBuf, process::Command};

use anyhow::{Context, Result, ensure};

use crate::{Process, Stack, eventually, free_port};

const PACKAGE: &str = "seaweedfs=4.18";
pub const BUCKET: &str = "siesta";

/// Makes it the stack's object store.
pub async fn start(stack: &mut Stack) -> Result<Process> {
    let (mut weed, folder) = (Command::new(install(stack).await?), stack.path("s3"));
    std::fs::create_dir(&folder)?;
    let keys = [
        ("AWS_ACCESS_KEY_ID", "siesta".to_owned()),
        ("AWS_SECRET_ACCESS_KEY", hex::encode(rand::random::<[u8; 16]>())),
    ];
    weed.env_clear().envs(keys.clone()).current_dir(&folder).args([
        "server",
        "-dir=.",
        "-ip=127.0.0.1",
        "-ip.bind=127.0.0.1",
    ]);
    weed.args([
        "-s3",
        "-s3.port.iceberg=0",
        "-master.telemetry=false",
        "-master.volumeSizeLimitMB=64",
        "-volume.max=50",
    ]);
    weed.args(["-volume.preStopSeconds=0", "-volume.minFreeSpace=0", "-master.raftHashicorp"]);
    let (filer, gateway) = (free_port()?, free_port()?);
    for (part, port) in [("master", free_port()?), ("volume", free_port()?), ("filer", filer), ("s3", gateway)] {
        weed.args([format!("-{part}.port={port}"), format!("-{part}.port.grpc={}", free_port()?)]);
    }
    let server = stack.spawn_other("s3", &mut weed)?;

    let (http, endpoint) = (&stack.api.http, format!("http://127.0.0.1:{gateway}"));
    // A bucket is a folder of the filer's.
    let make_bucket = || async {
        http.get(format!("{endpoint}/status")).send().await.ok()?.error_for_status().ok()?;
        http.post(format!("http://127.0.0.1:{filer}/buckets/{BUCKET}/")).send().await.ok()?.error_for_status().ok()
    };
    eventually("the S3 server", make_bucket).await.with_context(|| server.output())?;
    let place = [
        ("SIESTA_STORE_URL", format!("s3://{BUCKET}/under/a/prefix")),
        ("AWS_ENDPOINT", endpoint),
        ("AWS_ALLOW_HTTP", "true".into()),
    ];
    stack.settings.extend(keys.into_iter().chain(place).map(|(name, value)| (name.into(), value)));
    Ok(server)
}

async fn install(stack: &Stack) -> Result<PathBuf> {
    let cache = stack.programs().await?.ancestors().nth(2).context("no cache folder")?.to_owned();
    let (prefix, lock) = (cache.join(PACKAGE.replace('=', "-")), File::create(cache.join("seaweedfs.lock"))?);
    lock.lock()?;
    if !prefix.join(".complete").exists() {
        // Siesta fetches its own if the machine has none.
        let micromamba = Some(cache.join("micromamba")).filter(|own| own.exists()).unwrap_or("micromamba".into());
        let (mut create, downloads) = (Command::new(micromamba), tempfile::tempdir_in(&cache)?);
        create.args([
            "create",
            "--yes",
            "--quiet",
            "--override-channels",
            "--channel",
            "conda-forge",
            PACKAGE,
            "--prefix",
        ]);
        let created = create.arg(&prefix).env("MAMBA_ROOT_PREFIX", downloads.path()).output()?;
        ensure!(created.status.success(), "{PACKAGE} was not installed: {}", String::from_utf8_lossy(&created.stderr));
        File::create(prefix.join(".complete"))?;
    }
    Ok(prefix.join("bin/weed"))
}
