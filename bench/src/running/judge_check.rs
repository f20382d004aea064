//! `siesta-bench judge-check`: whether a judge tells nine designs of one app apart.

use std::{fmt, path::Path};

use anyhow::{Result, anyhow};
use axum::{Router, http::header::CONTENT_TYPE, response::Html, routing::get};
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

use super::{HOME, Settings, browser::Browser, judge::Judge};
use crate::scoring::rubric;
use siesta_testkit::Stack;

const ENOUGH_AGREEMENT: f64 = 0.75;

#[derive(Deserialize)]
struct Expected {
    purpose: String,
    best_first: Vec<String>,
}

pub struct Verdict {
    judge: String,
    /// Each design's product half, in the expected order.
    pub scores: Vec<(String, Option<f64>)>,
}

pub async fn run(siesta: &Path, model: &str, settings: &Settings) -> Result<Verdict> {
    let fixtures = Path::new(HOME).join("judge-fixtures");
    let expected: Expected = toml::from_str(&std::fs::read_to_string(fixtures.join("expected.toml"))?)?;
    let page = Html(std::fs::read_to_string(fixtures.join("app.html"))?);
    let judge = Judge::new(model, settings)?;
    let browser = Browser::prepare(&Stack::new(siesta, &[])?, settings).await?;
    let mut scores = Vec::new();
    for name in expected.best_first {
        eprintln!("Grading {name}");
        // Each is served at `/`, so nothing that the judge is sent tells them apart but their looks.
        let design = ([(CONTENT_TYPE, "text/css")], std::fs::read_to_string(fixtures.join(format!("{name}.css")))?);
        let site = Router::new().route("/", get(page.clone())).route("/design.css", get(design));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/", listener.local_addr()?);
        let _server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, site).into_future()));
        let folder = tempfile::tempdir()?;
        let screenshots = browser.photograph(&url, &["/".into()], folder.path()).await?;
        let (judged, _) = judge.grade(&expected.purpose, &screenshots, folder.path()).await;
        scores.push((name, judged.map_err(|fault| anyhow!(fault.message))?.product()));
    }
    Ok(Verdict { judge: model.into(), scores })
}

impl Verdict {
    fn agreement(&self) -> f64 {
        rubric::agreement(&self.scores.iter().map(|(_, score)| *score).collect::<Vec<_>>())
    }

    pub fn tells_them_apart(&self) -> bool {
        self.agreement() >= ENOUGH_AGREEMENT
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{}, rubric version {}. The expected order, which is model-labelled, best first:",
            self.judge,
            rubric::VERSION
        )?;
        for (name, score) in &self.scores {
            writeln!(f, "  {name}  {}", score.map_or("not assessable".into(), |score| format!("{score:.0}")))?;
        }
        let verdict = if self.tells_them_apart() { "tells them apart" } else { "does not tell them apart" };
        writeln!(f, "{:.0}% of pairs are in that order: it {verdict}.", self.agreement() * 100.0)
    }
}
