//! What put away leaves in the object store: `history.bundle`, and the app's ignored data as `data.tar`.
//! A shelf is a pack like any other.

use std::{
    fmt::Display,
    io::{self, Read},
};

use tar::{Archive, Builder, EntryType, Header};

use crate::{File, Mode, Repository, Result};

fn folder(session: &impl Display) -> String {
    format!("snapshots/{session}")
}

impl Repository {
    pub async fn save_snapshot(&self, session: impl Display, generation: u64, head: &str, data: &[File]) -> Result<()> {
        let folder = format!("{}/{generation}", folder(&session));
        self.objects.put(&self.project, &format!("{folder}/history.bundle"), self.bundle(head).await?).await?;
        self.objects.put(&self.project, &format!("{folder}/data.tar"), archive(data)?).await
    }

    pub async fn snapshot_data(&self, session: impl Display, generation: u64) -> Result<Vec<File>> {
        let key = format!("{}/{generation}/data.tar", folder(&session));
        Ok(unarchive(&self.objects.get(&self.project, &key).await?)?)
    }

    pub async fn delete_snapshots_before(&self, session: impl Display, generation: u64) -> Result<()> {
        let is_older =
            |key: &str| key.split('/').next().and_then(|n| n.parse().ok()).is_some_and(|n: u64| n < generation);
        self.objects.delete_where(&self.project, &folder(&session), is_older).await
    }
}

fn archive(files: &[File]) -> io::Result<Vec<u8>> {
    let mut builder = Builder::new(Vec::new());
    for file in files {
        let mut header = Header::new_gnu();
        header.set_mode(if file.mode == Mode::Regular { 0o644 } else { 0o755 });
        if file.mode == Mode::Symlink {
            header.set_entry_type(EntryType::Symlink);
            header.set_size(0);
            builder.append_link(&mut header, &file.path, &*String::from_utf8_lossy(&file.content))?;
        } else {
            header.set_size(file.content.len() as u64);
            builder.append_data(&mut header, &file.path, file.content.as_slice())?;
        }
    }
    builder.into_inner()
}

fn unarchive(bytes: &[u8]) -> io::Result<Vec<File>> {
    let file = |entry: io::Result<tar::Entry<&[u8]>>| {
        let mut entry = entry?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        if let Some(target) = entry.link_name_bytes() {
            return Ok(File { path, mode: Mode::Symlink, content: target.into_owned() });
        }
        let mode = if entry.header().mode()? & 0o100 == 0 { Mode::Regular } else { Mode::Executable };
        let mut content = Vec::new();
        entry.read_to_end(&mut content)?;
        Ok(File { path, mode, content })
    };
    Archive::new(bytes).entries()?.map(file).collect()
}
