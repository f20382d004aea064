//! Builds the E2B template that machines start from: Chromium, Siesta's binary, and what that installs.

use std::{collections::HashMap, io, time::Duration};

use flate2::{Compression, write::GzEncoder};
use reqwest::{Method, header::HeaderMap};
use ring::digest::{SHA256, digest};
use serde::Deserialize;
use serde_json::{Value, json};
use siesta_sandbox::Result;

use crate::{
    Account,
    service::{Service, failed, read, send},
};

const PROGRAM: &str = "siesta";
const PACKAGES: &str = "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
                        ca-certificates chromium curl fonts-liberation fonts-noto-color-emoji git";
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(1800);
const POLL_EVERY: Duration = Duration::from_millis(500);

pub struct Plan {
    pub name: String,
    /// The base image. It must have `apt-get`, and a C library no older than `program` needs.
    pub image: String,
    /// Siesta's binary, for Linux on x86-64.
    pub program: Vec<u8>,
    pub cpus: u32,
    pub memory_mb: u32,
}

#[derive(Deserialize)]
struct Registered {
    #[serde(rename = "templateID")]
    template: String,
    #[serde(rename = "buildID")]
    build: String,
}

#[derive(Deserialize)]
struct Upload {
    present: bool,
    url: Option<String>,
    headers: Option<HashMap<String, String>>,
}

/// Builds the template, and gives `show` each line of the build's log.
pub async fn build(account: Account, plan: Plan, mut show: impl FnMut(&str)) -> Result<()> {
    let service = Service::new(account)?;
    let new = json!({"name": plan.name, "cpuCount": plan.cpus, "memoryMB": plan.memory_mb});
    let Registered { template, build } = read(service.request(Method::POST, "/v3/templates").json(&new)).await?;

    let hash = hex::encode(digest(&SHA256, &plan.program));
    let upload: Upload = read(service.request(Method::GET, &format!("/templates/{template}/files/{hash}"))).await?;
    if !upload.present
        && let Some(url) = upload.url
    {
        let headers = HeaderMap::try_from(&upload.headers.unwrap_or_default()).map_err(failed)?;
        send(service.http.put(url).headers(headers).timeout(UPLOAD_TIMEOUT).body(archive(&plan.program)?)).await?;
    }

    let steps = json!([
        {"type": "RUN", "args": [PACKAGES, "root"]},
        {"type": "COPY", "args": [PROGRAM, "/usr/local/bin/siesta", "root", "0755"], "filesHash": hash},
        {"type": "RUN", "args": ["siesta setup", "root"]},
    ]);
    let start = service.request(Method::POST, &format!("/v2/templates/{template}/builds/{build}"));
    send(start.json(&json!({"fromImage": plan.image, "steps": steps}))).await?;

    let mut shown = 0;
    loop {
        let ask = service.request(Method::GET, &format!("/templates/{template}/builds/{build}/status"));
        let progress: Value = read(ask.query(&[("logsOffset", shown)])).await?;
        let lines = progress["logEntries"].as_array().map_or(&[][..], Vec::as_slice);
        lines.iter().filter_map(|line| line["message"].as_str()).for_each(&mut show);
        shown += lines.len();
        match progress["status"].as_str() {
            _ if !lines.is_empty() => {}
            Some("ready") => return Ok(()),
            Some("error") => return Err(failed(format!("the build failed: {}", progress["reason"]["message"]))),
            _ => tokio::time::sleep(POLL_EVERY).await,
        }
    }
}

fn archive(program: &[u8]) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    let mut header = tar::Header::new_ustar();
    header.set_size(program.len() as u64);
    header.set_mode(0o755);
    archive.append_data(&mut header, PROGRAM, program)?;
    archive.into_inner()?.finish()
}
