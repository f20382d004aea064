//! The process that holds one sandbox. The sandbox lives exactly as long as it does.

use std::{
    fs::{self, Permissions},
    io,
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::Path,
    process::Stdio,
    time::Duration,
};

use nix::unistd::{Pid, getppid};
use siesta_sandbox::proto::request::Call;
use tokio::{
    net::UnixListener,
    signal::unix::{SignalKind, signal},
};

use crate::{
    Config, bubblewrap,
    control::tell_guest,
    disk, egress,
    folder::{Folder, GUEST_SOCKET, PROXY_SOCKET},
};

const MEASURE_DISK_EVERY: Duration = Duration::from_secs(1);
const LOOK_FOR_THE_PARENT_EVERY: Duration = Duration::from_millis(500);
const LOOK_FOR_THE_LOCK_EVERY: Duration = Duration::from_secs(1);

pub fn run(folder: &Path) -> io::Result<()> {
    // Out of the terminal's reach: on Ctrl-C a sandbox is put away first, and only then ended.
    nix::unistd::setsid()?;
    nix::sys::prctl::set_child_subreaper(true)?;
    let folder = Folder(folder.into());
    let _keeper = folder.become_keeper()?;
    let kept = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(keep(&folder));
    // The guest is this process's child by now, and ends only after everything in its namespace has.
    while nix::sys::wait::wait().is_ok() {}
    kept
}

async fn keep(folder: &Folder) -> io::Result<()> {
    let config = folder.config()?;
    let parent = getppid();
    let mut terminate = signal(SignalKind::terminate())?;
    // Relative names keep the sockets' addresses short.
    std::env::set_current_dir(&folder.0)?;
    for left_behind in [PROXY_SOCKET, GUEST_SOCKET] {
        let _ = fs::remove_file(left_behind);
    }
    // A command of an earlier start may have closed the workspace, which bubblewrap must enter.
    fs::set_permissions(folder.workspace(), Permissions::from_mode(0o755))?;
    let proxy = UnixListener::bind(PROXY_SOCKET)?;
    let guest_socket = OwnedFd::from(std::os::unix::net::UnixListener::bind(GUEST_SOCKET)?);
    // The pipe is never read. By writing to it, the guest learns that this process still lives.
    let mut sandbox = tokio::process::Command::from(bubblewrap::command(&config, folder))
        .stdin(guest_socket)
        .stdout(Stdio::piped())
        .spawn()?;

    // A warm sandbox's folder is renamed when a project gets it.
    let folder = &Folder(".".into());
    tokio::select! {
        () = orphaned_while_warm(folder, parent) => {}
        () = lock_removed(folder) => {}
        status = sandbox.wait() => return Err(io::Error::other(format!("bubblewrap ended with {}", status?))),
        _ = terminate.recv() => {}
        () = egress::serve(proxy, config.open_hosts(), folder.clone()) => {}
        () = watch_disk(folder, &config) => {}
    }
    sandbox.kill().await
}

async fn orphaned_while_warm(folder: &Folder, parent: Pid) {
    while folder.is_warm() {
        if getppid() != parent && folder.is_warm() {
            return;
        }
        tokio::time::sleep(LOOK_FOR_THE_PARENT_EVERY).await;
    }
    std::future::pending().await
}

/// A keeper is found by its lock, so without that nobody could ever stop it.
async fn lock_removed(folder: &Folder) {
    while !folder.has_lost_keeper_lock() {
        tokio::time::sleep(LOOK_FOR_THE_LOCK_EVERY).await;
    }
}

/// Ends the sandbox's processes when it uses too much disk. It acts only while use is still growing, so that a command
/// which frees space gets to run.
async fn watch_disk(folder: &Folder, config: &Config) {
    let limit_bytes = config.max_disk_bytes;
    let measure = || {
        // A warm sandbox's cache moves too, and is counted with its folder until then.
        let cache = folder.config().ok().and_then(|config| config.package_cache).filter(|_| !folder.is_warm());
        let measured: Vec<_> = [folder.0.clone()].into_iter().chain(cache).collect();
        let except = folder.clean_rooms_folder();
        tokio::task::spawn_blocking(move || measured.iter().map(|path| disk::used_bytes(path, &except)).sum::<u64>())
    };
    let mut used_before = 0;
    let mut pause = MEASURE_DISK_EVERY;
    loop {
        tokio::time::sleep(pause).await;
        let started = std::time::Instant::now();
        let used = measure().await.unwrap_or(0);
        // A tree of many files is measured less often, so the watchdog's share of a core stays small.
        pause = MEASURE_DISK_EVERY.max(started.elapsed() * 20);
        if used > limit_bytes && used > used_before + (1 << 20) {
            let limit = format!("the sandbox used more than its {} MB of disk; delete some files", limit_bytes >> 20);
            let _ = tell_guest(folder, Call::Halt(limit)).await;
            used_before = measure().await.unwrap_or(used);
        } else {
            used_before = used_before.min(used);
        }
    }
}
