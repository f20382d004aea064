//! Looking into an app's SQLite databases. They are untrusted files, so only a script in the sandbox opens them.

use serde::{Serialize, de::DeserializeOwned};

use crate::{ByteStream, Result, Sandbox, SandboxError, proto::request::Call};

const MAX_ANSWER_BYTES: usize = 16 << 20;

/// `sandbox/guest/assets/inspect.mjs` has the same.
#[derive(Debug, Clone, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Inspection {
    Tables,
    Rows {
        database: String,
        table: String,
        offset: u64,
    },
    Csv {
        database: String,
        table: String,
    },
    /// The whole database, as of one instant.
    Copy {
        database: String,
    },
    /// Notes what the data holds. The app must not be running.
    Remember,
    /// What has gone since `Remember`.
    Losses,
}

impl Sandbox {
    /// A database or a table that does not exist is `NotFound`.
    pub async fn inspect(&self, inspection: &Inspection) -> Result<ByteStream> {
        let request = serde_json::json!(inspection).to_string();
        Ok(ByteStream::new(self.send(Call::Inspect(request)).await?))
    }

    pub async fn inspect_as<T: DeserializeOwned>(&self, inspection: &Inspection) -> Result<T> {
        let answer = self.inspect(inspection).await?.collect(MAX_ANSWER_BYTES).await?;
        serde_json::from_slice(&answer)
            .map_err(|error| SandboxError::Refused(format!("the data cannot be read: {error}")))
    }
}
