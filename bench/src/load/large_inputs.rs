//! What large inputs cost: a flood of output, a large file with a history, and a large import.

use std::{
    io::{Cursor, Write},
    path::Path,
};

use anyhow::{Result, ensure};
use rand::Rng;
use reqwest::Method;
use zip::{CompressionMethod, ZipWriter, write::SimpleFileOptions};

use super::{
    Figure,
    journey::User,
    rig::{Rig, Sandboxes},
    usage::{machine_processor_ms, megabytes},
};
use siesta_testkit::{
    Answer,
    model::{DROP_CHECKS, run},
};

const FLOOD: &str = "head -c 20000000 /dev/urandom >/tmp/random; base64 /tmp/random | head -c 20000000 >/tmp/text";
const ASSET_COMMITS: usize = 7;
const IMPORTED_FILES: usize = 9;
const IMPORTED_FILE_BYTES: usize = 10_000_000;

pub async fn run_all(siesta: &Path) -> Result<Vec<Figure>> {
    let rig = Rig::up(siesta, Sandboxes::Real, &[]).await?;
    // First, because a process's peak of memory never falls.
    let mut figures = import(&rig).await?;
    let mut user = User::at(rig.stack.api.create_project().await?, 0).await?;
    rig.model.will_do(&[run(DROP_CHECKS), run(FLOOD)]);
    user.job("Prepare").await?;
    for kind in ["text", "random"] {
        rig.model.will_do(&[run(&format!("cat /tmp/{kind}"))]);
        let before = machine_processor_ms();
        user.session.job("Print").await?;
        let name = format!("a job that prints 20 MB of {kind} bytes, processor time");
        figures.push(Figure::new(name, machine_processor_ms() - before, "ms"));
    }

    for _ in 0..ASSET_COMMITS {
        rig.model.will_do(&[run("head -c 15000000 /dev/urandom >asset.bin")]);
        ensure!(user.session.job("Change the asset").await?.outcome() == "verified", "a commit was not verified");
    }
    let before = machine_processor_ms();
    ensure!(user.session.ask("/close").await? == 204, "it was not put away");
    let name = "putting away a 15 MB asset in seven commits, processor time";
    figures.push(Figure::new(name, machine_processor_ms() - before, "ms"));
    Ok(figures)
}

async fn import(rig: &Rig) -> Result<Vec<Figure>> {
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file("index.html", options)?;
    zip.write_all(b"<title>Album</title><h1>Album</h1>")?;
    let mut content = vec![0; IMPORTED_FILE_BYTES];
    for number in 0..IMPORTED_FILES {
        rand::rng().fill_bytes(&mut content);
        zip.start_file(format!("{number}.bin"), options)?;
        zip.write_all(&content)?;
    }
    let server = &rig.processes()?[0].1[..1];
    let before = megabytes(server, "status", "VmHWM");
    let request = rig.stack.api.request(Method::POST, "/api/imports").body(zip.finish()?.into_inner());
    let imported = Answer::to(request).await?;
    let session = rig.stack.api.session_of(&imported.json);
    ensure!(session.finish(&imported.job_id()?).await?.outcome() == "verified", "the import was not verified");
    let growth = megabytes(server, "status", "VmHWM") - before;
    session.ask("/close").await?;
    Ok(vec![Figure::new("importing and checking 90 MB, rise of the server's peak memory", growth, "MB")])
}
