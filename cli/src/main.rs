//! The `siesta` binary: its roles, its embedded services, and the client commands.

mod backup;
mod client;
mod doctor;
mod e2b;
mod folders;
mod install;
mod local;
mod privileges;
mod replay;
mod roles;
mod services;
mod settings;
mod shutdown;

use std::{ffi::OsString, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use siesta_events::{CommitSha, SessionId};

use crate::{client::Client, folders::Folders};

#[derive(Parser)]
#[command(version, about = "Describe an app, walk away, and come back to it verified.")]
struct Arguments {
    /// Where projects, the database and the token are kept
    #[arg(long, global = true, env = "SIESTA_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run all of Siesta, with its own Postgres and Temporal
    Up {
        #[command(flatten)]
        listen: Listen,
        /// Answer the demo's prompt from its script even though a model is set up
        #[arg(long)]
        demo: bool,
        /// Do not open a browser
        #[arg(long)]
        no_open: bool,
    },
    /// Build an app, or change one, and show the job's progress
    Build(client::Build),
    /// List your projects
    Ls {
        #[arg(long)]
        json: bool,
    },
    /// Follow a session's open job, or show its last one
    Watch { session: SessionId },
    /// Stop a session's open job
    Cancel { session: SessionId },
    /// Resume a session's preview, and continue its paused job
    Open { session: SessionId },
    /// Let a command that waits for approval run
    Approve { session: SessionId, call: String },
    /// Refuse a command that waits for approval
    Deny {
        session: SessionId,
        call: String,
        /// Why, for the model
        note: Option<String>,
    },
    /// Carry out a session's latest plan
    Accept { session: SessionId },
    /// List a session's commits, newest first
    Commits { session: SessionId },
    /// Bring back the files of a commit or a shelf, as a new commit
    Restore {
        session: SessionId,
        #[arg(value_parser = commit)]
        commit: CommitSha,
    },
    /// Start a new session from the end of a turn or a job, and print its id
    Branch {
        session: SessionId,
        /// Left out, the end of the log
        seq: Option<u64>,
    },
    /// Save a session's history, source or ledger
    Export(client::Export),
    /// Make a project from a folder, a zip, a git bundle or a git URL, and check it
    Import {
        /// For a private URL, set SIESTA_GIT_TOKEN
        source: String,
        #[arg(long)]
        name: Option<String>,
    },
    /// Push a session's history to a git remote, with the token in SIESTA_GIT_TOKEN
    Push {
        session: SessionId,
        url: String,
        #[arg(long, default_value = "main")]
        branch: String,
    },
    /// Build a checkpoint, serve it at the project's own address, and print that
    Publish {
        session: SessionId,
        /// Left out, the latest checkpoint
        #[arg(value_parser = commit)]
        commit: Option<CommitSha>,
        /// Serve the release before the current one
        #[arg(long, conflicts_with = "commit")]
        rollback: bool,
    },
    /// Take a published app down
    Unpublish { session: SessionId },
    /// The app's environment values
    #[command(subcommand)]
    Env(client::Env),
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
    /// Verify an exported ledger offline, and list its jobs
    Replay(replay::Replay),
    /// Say what is missing or misconfigured, and how to mend it
    Doctor,
    /// Install the programs and the app template, and print the programs' folder
    Setup,
    /// Serve users, against outside Postgres and Temporal
    Api(Listen),
    /// Run jobs, against outside Postgres and Temporal
    Worker,
    /// Run sandboxes for APIs and workers on other machines
    SandboxHost {
        #[arg(long, default_value_t = siesta_sandbox_remote::DEFAULT_PORT)]
        port: u16,
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
    },
    /// Build the template that sandboxes at E2B start from
    E2bTemplate(e2b::Template),
    /// Save the embedded stack to a file, or bring it back
    #[command(subcommand)]
    Backup(backup::Backup),
    /// Run only the embedded Postgres and Temporal, for `api` and `worker` to share
    Services,
    #[command(hide = true)]
    SandboxKeeper { folder: PathBuf },
    #[command(hide = true)]
    SandboxGuest { processes: u64, memory_bytes: u64, file_bytes: u64 },
    #[command(hide = true)]
    Tether {
        parent: u32,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

#[derive(Args)]
struct Listen {
    /// 0 takes any free port
    #[arg(long, default_value_t = settings::DEFAULT_PORT)]
    port: u16,
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
}

fn commit(text: &str) -> Result<CommitSha, &'static str> {
    text.to_owned().try_into()
}

fn main() -> ExitCode {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    hold_less_memory();
    run(Arguments::parse()).unwrap_or_else(|error| {
        eprintln!("siesta: {}", client::plain(&format!("{error:#}")));
        ExitCode::FAILURE
    })
}

/// glibc would keep eight heaps for each core, and in each its largest allocations, such as a password hash's megabytes.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
fn hold_less_memory() {
    use nix::libc::{M_ARENA_MAX, M_MMAP_THRESHOLD, mallopt};
    let cores = std::thread::available_parallelism().map_or(2, |cores| cores.get() as i32);
    // SAFETY: no other thread exists yet.
    unsafe { (mallopt(M_MMAP_THRESHOLD, 128 << 10), mallopt(M_ARENA_MAX, cores)) };
}

/// No runtime is started here: dropping privileges and entering namespaces need a process with one thread.
fn run(Arguments { data_dir, command }: Arguments) -> Result<ExitCode> {
    let folders = || Folders::locate(data_dir.clone());
    let client = || Client::new(&folders()?);
    match command {
        Command::Up { listen, demo, no_open } => roles::up(folders()?, &listen, demo, !no_open)?,
        Command::Api(listen) => roles::api(folders()?, &listen)?,
        Command::Worker => roles::worker(folders()?)?,
        Command::SandboxHost { port, host } => roles::sandbox_host(folders()?, &host, port)?,
        Command::E2bTemplate(template) => block_on(e2b::build_template(template))?,
        Command::Backup(backup) => backup::run(folders()?, backup)?,
        Command::Services => roles::services(folders()?)?,
        Command::Setup => println!("{}", install::ensure(&folders()?)?.programs.join("bin").display()),
        Command::Doctor => return doctor::examine(folders()?),
        Command::Build(build) => return block_on(client()?.build(build)),
        Command::Watch { session } => return block_on(client()?.watch(session)),
        Command::Ls { json } => block_on(client()?.list(json))?,
        Command::Cancel { session } => block_on(client()?.cancel(session))?,
        Command::Open { session } => block_on(client()?.open(session))?,
        Command::Approve { session, call } => block_on(client()?.answer(session, &call, true, None))?,
        Command::Deny { session, call, note } => block_on(client()?.answer(session, &call, false, note))?,
        Command::Accept { session } => return block_on(client()?.accept(session)),
        Command::Commits { session } => block_on(client()?.commits(session))?,
        Command::Restore { session, commit } => return block_on(client()?.restore(session, commit)),
        Command::Branch { session, seq } => block_on(client()?.branch(session, seq))?,
        Command::Export(export) => block_on(client()?.export(export))?,
        Command::Import { source, name } => return block_on(client()?.import(&source, name)),
        Command::Push { session, url, branch } => block_on(client()?.push(session, &url, &branch))?,
        Command::Publish { session, commit, rollback } => {
            return block_on(client()?.publish(session, commit, rollback));
        }
        Command::Unpublish { session } => block_on(client()?.unpublish(session))?,
        Command::Env(command) => block_on(client()?.env(command))?,
        Command::Completions { shell } => {
            // The generator would offer the hidden commands too.
            let all = Arguments::command();
            let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
            let mut offered = clap::Command::new("siesta").args(all.get_arguments()).subcommands(shown);
            clap_complete::generate(shell, &mut offered, "siesta", &mut std::io::stdout());
        }
        Command::Replay(replay) => replay::run(replay)?,
        Command::SandboxKeeper { folder } => local::run_keeper(&folder)?,
        Command::SandboxGuest { processes, memory_bytes, file_bytes } => {
            local::run_guest(processes, memory_bytes, file_bytes)?
        }
        Command::Tether { parent, command } => services::tether(parent, &command)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let done = runtime.block_on(work);
    // A background task stuck on a service that is down must not keep the process alive.
    runtime.shutdown_background();
    done
}
