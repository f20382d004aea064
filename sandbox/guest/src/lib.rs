//! The first process of a sandbox. It does the file operations, runs commands, and keeps the dev server or a live
//! app up.
//!
//! Being pid 1 and not dumpable, it can be neither signalled nor traced by what it runs. Its socket arrives as
//! standard input and has no name inside, so project code cannot call it either.

mod app;
mod capped_output;
mod commands;
mod cpu;
mod dev_server;
mod files;
mod flush;
mod inspect;
mod inventory;
mod mail;
mod memory;
mod outcomes;
mod pipe;
mod processes;
mod reply;
mod restore;
mod save;
mod search;
mod server;
mod smtp;
mod unlocked;
mod unversioned;

use std::{
    io::{self, Write},
    os::fd::AsFd,
    path::Path,
    sync::Arc,
};

use siesta_sandbox::{
    WORKSPACE,
    app::{LIVE_MARKER, SMTP_PORT},
    proto::{Failure, failure},
};
use tokio::net::{TcpListener, UnixListener, UnixStream};

pub use processes::Limits;

/// The port on the sandbox's loopback that leads to the allow-list proxy.
pub const PROXY_PORT: u16 = 3128;

pub fn run(limits: Limits, proxy_socket: &Path) -> io::Result<()> {
    // It signals every process that it can see, which is safe only in a pid namespace of its own.
    if std::process::id() != 1 {
        return Err(io::Error::other("the guest runs only as the first process of a sandbox"));
    }
    // Bubblewrap ties this process to its keeper only at the last moment. If the keeper ended before that, this
    // write to its pipe fails, and no sandbox lives on without one.
    writeln!(io::stdout(), "started")?;
    nix::sys::prctl::set_dumpable(false)?;
    let listener = std::os::unix::net::UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    listener.set_nonblocking(true)?;

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let processes = processes::Processes::start(limits)?;
        tokio::spawn(memory::watch(processes.clone(), limits.memory_bytes));
        tokio::spawn(forward_to_proxy(TcpListener::bind(("127.0.0.1", PROXY_PORT)).await?, proxy_socket.into()));
        let mailroom = Arc::<mail::Mailroom>::default();
        tokio::spawn(smtp::serve(TcpListener::bind(("127.0.0.1", SMTP_PORT)).await?, mailroom.clone()));
        let mut app = None;
        if std::env::var_os(LIVE_MARKER).is_some() {
            tokio::spawn(cpu::limit_to_one_core(processes.clone()));
            app = Some(app::App::new(processes.clone(), mailroom)?);
        }
        let guest = Arc::new(server::Guest::new(Path::new(WORKSPACE), processes, app)?);
        let listener = UnixListener::from_std(listener)?;
        loop {
            match listener.accept().await {
                Ok((connection, _)) => drop(tokio::spawn(guest.clone().serve(connection))),
                Err(_) => pause_after_accept_error().await,
            }
        }
    })
}

async fn forward_to_proxy(listener: TcpListener, proxy_socket: Arc<Path>) {
    loop {
        let Ok((mut inside, _)) = listener.accept().await else {
            pause_after_accept_error().await;
            continue;
        };
        let proxy_socket = proxy_socket.clone();
        tokio::spawn(async move {
            tokio::io::copy_bidirectional(&mut inside, &mut UnixStream::connect(proxy_socket).await?).await
        });
    }
}

/// Waits before the next `accept`. A shortage of descriptors is temporary, and the guest's exit would end the sandbox.
async fn pause_after_accept_error() {
    tokio::time::sleep(std::time::Duration::from_millis(100)).await;
}

fn refused(message: impl Into<String>) -> Failure {
    Failure { kind: failure::Kind::Refused.into(), message: message.into() }
}

/// A poisoned lock guards nothing here that a panic could leave half changed.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
