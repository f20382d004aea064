//! A published app with a server, and its visitors.

use anyhow::{Context, Result, ensure};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{Answer, Log, Session, eventually};

#[derive(Clone)]
pub struct LiveApp {
    pub session: Session,
    pub url: String,
}

impl LiveApp {
    /// Makes a project the notes server by hand edits, so that no model is needed, and publishes it. `declared` is added
    /// to what its manifest has under `siesta`.
    pub async fn publish_notes(session: &Session, release: Value, mut declared: Value) -> Result<Self> {
        let mut manifest = manifest_of(session).await?;
        // The preview stays the template's. As the server, it would be started again for every release.
        manifest["scripts"] = json!({"dev": "vite", "start": "node server.mjs"});
        declared["files"] = json!(["server.mjs"]);
        manifest["siesta"] = declared;
        edit(session, "package.json", &manifest.to_string()).await?;
        let app = Self { session: session.clone(), url: String::new() };
        let log = app.release(release).await?;
        ensure!(log.outcome() == "unverified", "it was not published:\n{}", log.tail());
        Self::of(session).await
    }

    /// The app that a session's project has published.
    pub async fn of(session: &Session) -> Result<Self> {
        let site = session.api.get(&format!("/api/projects/{}/site", session.project)).await?.ok()?;
        Ok(Self { session: session.clone(), url: site["url"].as_str().context("nothing is published")?.into() })
    }

    /// Makes the notes server the session's preview too.
    pub async fn run_in_preview(&self) -> Result<()> {
        let mut manifest = manifest_of(&self.session).await?;
        manifest["scripts"]["dev"] = "node server.mjs".into();
        let log = edit(&self.session, "package.json", &manifest.to_string()).await?;
        ensure!(log.outcome() == "verified", "it was not verified:\n{}", log.tail());
        Ok(())
    }

    /// Commits another release of the notes server, as `notes-server.mjs` reads one.
    pub async fn commit(&self, release: Value) -> Result<()> {
        let source = format!("const RELEASE = {release};\n{}", include_str!("notes-server.mjs"));
        let log = edit(&self.session, "server.mjs", &source).await?;
        ensure!(log.outcome() == "verified", "it was not verified:\n{}", log.tail());
        Ok(())
    }

    /// Commits a release, and returns the log of the job that publishes it.
    pub async fn release(&self, release: Value) -> Result<Log> {
        self.commit(release).await?;
        self.session.finish(&self.session.post("/publish", json!({})).await?.job_id()?).await
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let api = &self.session.api;
        let host = self.url.split('/').nth(2).unwrap_or_default();
        api.http.request(method, format!("{}{path}", api.url)).header("host", host)
    }

    pub async fn get(&self, path: &str) -> Result<Answer> {
        Answer::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl Into<reqwest::Body>) -> Result<Answer> {
        Answer::to(self.request(Method::POST, path).body(body)).await
    }

    /// Stores a note, and fails unless the app says that it has.
    pub async fn note(&self, text: &str) -> Result<()> {
        let answer = self.post("/notes", text.to_owned()).await?;
        ensure!(answer.text == "stored", "{}: {}", answer.status, answer.text);
        Ok(())
    }

    pub async fn notes(&self) -> Result<Vec<String>> {
        Ok(serde_json::from_value(self.get("/notes").await?.ok()?)?)
    }

    /// Calls a route under the project's, as its owner.
    pub async fn owner(&self, method: Method, rest: &str, body: Value) -> Result<Answer> {
        self.session.api.call(method, &format!("/api/projects/{}{rest}", self.session.project), body).await
    }

    pub async fn status(&self) -> Result<Value> {
        Ok(self.owner(Method::GET, "/live", json!({})).await?.ok()?["app"].clone())
    }

    /// Waits until what the owner is shown of the app is as wanted, and returns that.
    pub async fn until(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually(what, || async { self.status().await.ok().filter(&holds) }).await
    }

    /// Waits for an entry of the live log that has this text, and returns it.
    pub async fn logged(&self, text: &str) -> Result<Value> {
        let find = || async {
            let log = self.owner(Method::GET, "/live/log", json!({})).await.ok()?.json;
            log["entries"]
                .as_array()?
                .iter()
                .find(|entry| entry["text"].as_str().is_some_and(|it| it.contains(text)))
                .cloned()
        };
        eventually(text, find).await
    }

    /// What the name of its sandbox begins with.
    pub fn sandbox(&self) -> String {
        format!("live-{}", self.session.project)
    }
}

async fn manifest_of(session: &Session) -> Result<Value> {
    Ok(serde_json::from_str(&session.file("package.json").await?.context("no manifest")?)?)
}

async fn edit(session: &Session, path: &str, content: &str) -> Result<Log> {
    session
        .finish(&session.call(Method::PUT, "/file", json!({"path": path, "content": content})).await?.job_id()?)
        .await
}
