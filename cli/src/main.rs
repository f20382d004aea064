//! The `siesta` binary: its roles, its embedded services, and the client commands.

// Unlike the standard ones, these do not panic when a reader such as `head` has had enough.
#[macro_use(print, println)]
extern crate anstream;

mod arguments;
mod backup;
mod client;
mod doctor;
mod e2b;
mod folders;
mod install;
mod local;
mod network;
mod platform;
mod prepared;
mod privileges;
mod replace_secret;
mod replay;
mod roles;
mod secret;
mod services;
mod settings;
mod shutdown;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use serde_json::json;

use crate::{
    arguments::{Arguments, Command},
    client::{Client, Decision},
    folders::Folders,
};

/// Unoptimized, as `make run` builds it, a step's nested futures can fill the default 2 MB. Pages that are never
/// touched cost no memory.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    hold_less_memory();
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("siesta: {}", client::plain(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// Tunes the allocator. glibc would otherwise keep eight heaps for each core, and in each its largest allocations,
/// such as a password hash's megabytes.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn hold_less_memory() {
    use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, mallopt};
    let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get() as i32);
    // SAFETY: no other thread exists yet.
    unsafe {
        mallopt(M_MMAP_THRESHOLD, 128 << 10);
        mallopt(M_ARENA_MAX, cores);
    }
}

/// Runs a command. Each starts its own runtime, as dropping privileges and entering namespaces need a process with
/// one thread.
fn run(Arguments { data_dir, mut command }: Arguments) -> Result<ExitCode> {
    let folders = || Folders::locate(data_dir.clone());
    let client = || Client::new(&folders()?);
    if let Some(session) = command.session() {
        *session = block_on(client()?.resolve_session(*session))?;
    }
    match command {
        Command::Up { listen, demo, no_open } => roles::up(folders()?, &listen, demo, !no_open)?,
        Command::Api(listen) => roles::api(folders()?, &listen)?,
        Command::Worker => roles::worker(folders()?)?,
        Command::SandboxHost { port, host } => roles::sandbox_host(folders()?, &host, port)?,
        Command::CallHost { port, host } => roles::call_host(&host, port)?,
        Command::OwnCallHost => roles::own_call_host()?,
        Command::E2bTemplate(template) => block_on(e2b::build_template(template))?,
        Command::Backup(backup) => backup::run(folders()?, backup)?,
        Command::ReplaceSecret => replace_secret::run(folders()?)?,
        Command::Services => roles::services(folders()?)?,
        Command::Setup => println!("{}", install::ensure(&folders()?)?.programs.join("bin").display()),
        Command::Doctor => return doctor::examine(folders()?),
        Command::Build(build) => return block_on(client()?.build(build)),
        Command::Watch { session } => return block_on(client()?.watch(session)),
        Command::Ls { json } => block_on(client()?.list(json))?,
        Command::Cancel { session } => block_on(client()?.cancel(session))?,
        Command::Open { session } => block_on(client()?.open(session))?,
        Command::Approve { session, call } => block_on(client()?.answer(session, &call, Decision::Approve, None))?,
        Command::Deny { session, call, note } => block_on(client()?.answer(session, &call, Decision::Deny, note))?,
        Command::Accept { session } => return block_on(client()?.accept(session)),
        Command::Continue { session, model } => {
            return block_on(client()?.ask_and_follow(session, "continue", json!({"model": model})));
        }
        Command::Review { session, model } => {
            return block_on(client()?.ask_and_follow(session, "review", json!({"model": model})));
        }
        Command::Plan(command) => block_on(client()?.plan(command))?,
        Command::Notify(command) => block_on(client()?.notify(command))?,
        Command::Commits { session } => block_on(client()?.commits(session))?,
        Command::Check { session } => return block_on(client()?.check(session)),
        Command::Restore { session, commit } => return block_on(client()?.restore(session, &commit)),
        Command::Branch { session, seq } => block_on(client()?.branch(session, seq))?,
        Command::Export(export) => block_on(client()?.export(export))?,
        Command::Import { source, name, token } => return block_on(client()?.import(&source, name, token)),
        Command::Pull(pull) => return block_on(client()?.pull(pull)),
        Command::Push(push) => block_on(client()?.push(push))?,
        Command::Remote(remote) => block_on(client()?.remote(remote))?,
        Command::Share(share) => block_on(client()?.share(share))?,
        Command::Unshare(unshare) => block_on(client()?.unshare(unshare))?,
        Command::Publish(publish) => return block_on(client()?.publish(publish)),
        Command::Unpublish { session } => block_on(client()?.unpublish(session))?,
        Command::NewAddress { session, site } => block_on(client()?.replace_address(session, site))?,
        Command::Site(site) => block_on(client()?.site(site))?,
        Command::Live(command) => block_on(client()?.live(command))?,
        Command::Env(command) => block_on(client()?.env(command))?,
        Command::Completions { shell } => print!("{}", arguments::completions(shell)),
        Command::Replay(replay) => replay::run(replay)?,
        Command::SandboxKeeper { folder } => platform::run_keeper(&folder)?,
        Command::SandboxGuest { processes, memory_bytes, file_bytes } => {
            platform::run_guest(processes, memory_bytes, file_bytes)?
        }
        Command::Tether { parent, command } => services::tether(parent, &command)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let done = runtime.block_on(work);
    // A background task stuck on a service that is down must not keep the process alive.
    runtime.shutdown_background();
    done
}
