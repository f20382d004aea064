//! One sandbox that is kept ready, with the template's dev server running, for the next new project.

use std::{
    convert::Infallible,
    fs, io,
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use siesta_sandbox::proto::{Empty, reply::Kind, request::Call};

use crate::{
    Config,
    control::{remove, start_keeper, tell_guest},
    folder::Folder,
};

/// Making one takes a second of a core, so it waits until no other sandbox or clean room has been made for this long.
const QUIET_FOR: Duration = Duration::from_secs(10);
/// While the cores are full, that second would come out of people's checks, so it waits for longer.
const QUIET_FOR_WHEN_BUSY: Duration = Duration::from_secs(60);
/// Says for what share of the last 10 s some process was waiting for a core. Not every kernel has it.
const CPU_PRESSURE: &str = "/proc/pressure/cpu";
const BUSY_PERCENT: f64 = 50.0;
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A folder that has had no keeper for this long was left by a process that died.
const ABANDONED_AFTER: Duration = Duration::from_secs(60);
const READY: &str = "ready";
const PACKAGE_CACHE: &str = "package-cache";

pub struct Warm {
    /// It lies beside the sandboxes' folder, so that a rename can move one there.
    root: PathBuf,
    state: Mutex<State>,
}

struct State {
    folder: Option<Folder>,
    quiet_since: Instant,
}

impl Warm {
    pub fn new(root: PathBuf) -> Self {
        Self { root, state: Mutex::new(State { folder: None, quiet_since: Instant::now() }) }
    }

    pub fn note_activity(&self) {
        self.state().quiet_since = Instant::now();
    }

    /// Makes one whenever there is none, until this is dropped. A new project does without if that fails.
    pub async fn keep(&self, config: &Config) -> Infallible {
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            if self.state().folder.as_ref().is_some_and(is_ready) {
                continue;
            }
            let pressure = fs::read_to_string(CPU_PRESSURE).unwrap_or_default();
            if self.state().quiet_since.elapsed() < quiet_needed(&pressure) {
                continue;
            }
            self.discard().await;
            if self.make(config).await.is_err() {
                self.discard().await;
                tokio::time::sleep(ABANDONED_AFTER).await;
            }
        }
    }

    /// Moves the warm sandbox to `folder`, and gives it those settings. Returns whether there was one that answers.
    pub async fn hand_over(&self, folder: &Folder, config: &Config) -> io::Result<bool> {
        let Some(cache) = config.package_cache.as_ref().filter(|cache| !cache.exists()) else { return Ok(false) };
        let Some(warm) = self.state().folder.take_if(|folder| is_ready(folder)) else { return Ok(false) };
        // Mounts follow a folder that is renamed.
        if let Err(error) = fs::rename(&warm.0, &folder.0) {
            let _ = remove(warm).await;
            return Err(error);
        }
        folder.end_being_warm()?;
        cache.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::rename(folder.0.join(PACKAGE_CACHE), cache)?;
        folder.write_config(config)?;
        let ping = tokio::time::timeout(LOOK_EVERY, tell_guest(folder, Call::Ping(Empty {})));
        Ok(matches!(ping.await, Ok(Ok(_))))
    }

    pub async fn discard(&self) {
        let folder = self.state().folder.take();
        for folder in folder.into_iter().chain(self.abandoned()) {
            let _ = remove(folder).await;
        }
    }

    async fn make(&self, config: &Config) -> io::Result<()> {
        let folder = Folder(self.root.join(uuid::Uuid::new_v4().simple().to_string()));
        self.state().folder = Some(folder.clone());
        let config = Config { package_cache: Some(folder.0.join(PACKAGE_CACHE)), ..config.clone() };
        folder.prepare(&config).await?;
        folder.flush(&config).await?;
        folder.begin_being_warm()?;
        start_keeper(&config, &folder).await?;
        match tell_guest(&folder, Call::WarmUp(Empty {})).await?.kind {
            Some(Kind::Done(_)) => fs::write(folder.0.join(READY), ""),
            _ => Err(io::Error::other("its dev server did not start")),
        }
    }

    fn abandoned(&self) -> Vec<Folder> {
        let is_old = |entry: &fs::DirEntry| {
            let age = entry.metadata().and_then(|folder| folder.modified()).map(|at| at.elapsed().unwrap_or_default());
            age.is_ok_and(|age| age > ABANDONED_AFTER)
        };
        let folders = fs::read_dir(&self.root).into_iter().flatten().flatten().filter(is_old);
        folders.map(|entry| Folder(entry.path())).filter(|folder| matches!(folder.keeper(), Ok(None))).collect()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_ready(folder: &Folder) -> bool {
    folder.0.join(READY).exists()
}

fn quiet_needed(pressure: &str) -> Duration {
    let waiting = pressure.split_whitespace().find_map(|field| field.strip_prefix("avg10=")?.parse::<f64>().ok());
    if waiting.is_some_and(|percent| percent >= BUSY_PERCENT) { QUIET_FOR_WHEN_BUSY } else { QUIET_FOR }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cores_that_are_full_now_put_the_next_one_off() {
        let pressure = |now: f64, earlier: f64| {
            format!("some avg10={now:.2} avg60={earlier:.2} avg300=0.00 total=9\nfull avg10=0.00 avg60=0.00 total=0\n")
        };
        assert_eq!(quiet_needed(&pressure(92.0, 3.0)), QUIET_FOR_WHEN_BUSY);
        assert_eq!(quiet_needed(&pressure(3.0, 92.0)), QUIET_FOR);
        assert_eq!(quiet_needed(""), QUIET_FOR);
    }
}
