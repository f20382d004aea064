//! What a sandbox is given that is not in history: the app's environment values, and the owner's images.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use siesta_events::{EnvScope, ProjectId, payload::Image};
use siesta_history::Blob;
use siesta_sandbox::{Redactor, Sandbox, Scratch, chunk_id, proto};
use siesta_store::SessionRow;

use super::Workspaces;
use crate::Result;

impl Workspaces {
    /// Gives a session's sandbox the preview's values, and its address.
    pub async fn give_env(&self, sandbox: &Sandbox, session: &SessionRow) -> Result<()> {
        let values = session.env.open_for(&self.sealer, EnvScope::Preview);
        let address = self.previews.url_for(&session.preview_key);
        Ok(sandbox.set_env(values, session.env.open_former(&self.sealer), Some(&address)).await?)
    }

    pub async fn give_env_to_room(&self, room: &Sandbox, session: &SessionRow, side: EnvScope) -> Result<()> {
        if session.env.is_set() {
            room.set_env(session.env.open_for(&self.sealer, side), session.env.open_former(&self.sealer), None).await?;
        }
        Ok(())
    }

    /// It is the same for two sides, or at two times, if they have the same values.
    pub fn env_digest(&self, session: &SessionRow, side: EnvScope) -> String {
        hex::encode(chunk_id(serde_json::json!(session.env.open_for(&self.sealer, side)).to_string().as_bytes()))
    }

    pub fn env_names(&self, session: &SessionRow, side: EnvScope) -> Vec<String> {
        session.env.open_for(&self.sealer, side).into_keys().collect()
    }

    pub fn redactor(&self, session: &SessionRow) -> Redactor {
        siesta_commands::redactor(&self.sealer, session)
    }

    pub async fn give_images(&self, sandbox: &Sandbox, project: ProjectId, images: Vec<Image>) -> Result<()> {
        for Image { image_id, name, .. } in images {
            let content = self.history.blob(project, Blob::Image(&image_id)).await?.into();
            sandbox
                .in_scratch(Scratch::Attachments)
                .apply(Vec::new(), vec![proto::File { path: name, content, kind: 0 }])
                .await?;
        }
        Ok(())
    }

    /// Each image's content, by its id.
    pub async fn images_as_base64(&self, project: ProjectId, ids: Vec<String>) -> Result<HashMap<String, String>> {
        let mut images = HashMap::new();
        for id in ids {
            let bytes = self.history.blob(project, Blob::Image(&id)).await?;
            images.insert(id, BASE64_STANDARD.encode(bytes));
        }
        Ok(images)
    }
}
