//! What every request of a session begins with. Each source's text is logged when it changes, so that a request can
//! still be rebuilt from the log alone.

use std::collections::BTreeMap;

use async_trait::async_trait;
use siesta_commands::Repositories;
use siesta_events::{Body, EnvScope, NewEvent, NoticeCode, TurnId, payload::MemoryChanged, prefix};
use siesta_store::{Sealer, SessionRow, Store};

use crate::{Result, workspaces::source::definitions};

const MAX_BYTES: usize = 16_000;

#[async_trait]
pub trait MemorySource: Send + Sync {
    /// The name that the model and the owner are shown.
    fn name(&self) -> &str;

    /// The text is empty if the source has nothing to say.
    async fn read(&self, session: &SessionRow) -> Result<String>;
}

/// The `AGENTS.md` of the session's latest commit.
pub struct AgentsFile(pub Repositories);

#[async_trait]
impl MemorySource for AgentsFile {
    fn name(&self) -> &str {
        "AGENTS.md"
    }

    async fn read(&self, session: &SessionRow) -> Result<String> {
        let repository = self.0.open_latest(session).await?;
        let file = repository.files(session.commit.as_str(), vec![self.name().into()]).await?.pop();
        let content = file.map(|file| file.content).unwrap_or_default();
        Ok(encoding_rs::UTF_8.decode(&content).0.replace("\r\n", "\n").trim().into())
    }
}

/// What a project is made of, unless that is the template.
pub struct Stack(pub Repositories);

#[async_trait]
impl MemorySource for Stack {
    fn name(&self) -> &str {
        siesta_agent::STACK_MEMORY
    }

    async fn read(&self, session: &SessionRow) -> Result<String> {
        let repository = self.0.open_latest(session).await?;
        Ok(definitions(&repository, session.commit.as_str()).await?.describe_stack().unwrap_or_default())
    }
}

/// The names of the app's environment values.
pub struct EnvNames(pub Sealer);

#[async_trait]
impl MemorySource for EnvNames {
    fn name(&self) -> &str {
        "the names of environment values"
    }

    async fn read(&self, session: &SessionRow) -> Result<String> {
        let names = session.env.open_for(&self.0, EnvScope::Preview).into_keys().collect::<Vec<_>>().join(", ");
        let text = format!(
            "The dev server, the build and your commands have these variables: {names}. Their values are hidden from you, \
             and must never be written into a file. A page gets only those with its framework's prefix, such as VITE_ in \
             `import.meta.env`, and its visitors can see them."
        );
        Ok(if names.is_empty() { String::new() } else { text })
    }
}

/// Whether the app is live, which decides how careful a change to its data must be.
pub struct PublishedState {
    pub store: Store,
    pub sends_mail: bool,
}

#[async_trait]
impl MemorySource for PublishedState {
    fn name(&self) -> &str {
        "whether the app is live"
    }

    async fn read(&self, session: &SessionRow) -> Result<String> {
        let published = self.store.published_release(session.project).await?;
        let app = self.store.app(session.project).await?;
        let has_live_data = app.is_some_and(|app| app.data_bytes > 0)
            || published.as_ref().is_some_and(|release| release.server.is_some());
        let state = match published.map(|release| release.server.is_some()) {
            Some(true) => {
                "This app is live, with its server. Your changes reach its visitors only when the owner publishes."
            }
            Some(false) => "This app is live as static files. Its visitors may have data in their browsers.",
            None if has_live_data => "This app is not live just now.",
            None => return Ok(String::new()),
        };
        let mut text = state.to_owned();
        if has_live_data {
            text += " It has live data, which you cannot see, and which every migration must keep.";
            if !self.sends_mail {
                text += " The live app cannot send mail, as the operator has set up no mail server.";
            }
        }
        Ok(text)
    }
}

pub(crate) struct Memories(pub Vec<Box<dyn MemorySource>>);

impl Memories {
    /// The events that bring the log up to date with every source, at the start of `turn`.
    pub async fn changes(
        &self,
        session: &SessionRow,
        logged: &BTreeMap<String, String>,
        turn: TurnId,
    ) -> Result<Vec<NewEvent>> {
        let mut events = Vec::new();
        for source in &self.0 {
            let name = source.name();
            let whole = source.read(session).await?;
            let text = prefix(&whole, MAX_BYTES);
            if logged.get(name).map_or("", String::as_str) == text {
                continue;
            }
            let event = |body| NewEvent::new(format!("memory:{turn}:{name}"), None, body);
            events.push(event(Body::MemoryChanged(MemoryChanged { source: name.into(), text: text.into() })));
            if text.len() < whole.len() {
                let notice = format!("The model is given only the first {MAX_BYTES} bytes of {name}. Shorten it.");
                events.push(event(Body::warning(NoticeCode::MemoryClipped, notice)));
            }
        }
        Ok(events)
    }
}
