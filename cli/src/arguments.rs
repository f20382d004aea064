//! The command line.

use std::{ffi::OsString, path::PathBuf};

use clap::{Args, CommandFactory, Parser, Subcommand};
use siesta_events::SessionId;

use crate::{backup, client, e2b, replay, settings};

#[derive(Parser)]
#[command(version, about = "Describe an app, walk away, and come back to it verified.")]
#[command(mut_subcommands = explain_session)]
pub struct Arguments {
    /// Where projects, the database and the token are kept
    #[arg(long, global = true, env = "SIESTA_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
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
    /// Follow a session's plan or open job, or show its last one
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
    /// Carry a session's failed turn on, from its shelf and its conversation
    Continue {
        session: SessionId,
        /// provider/name, in place of the model that it had
        #[arg(long)]
        model: Option<String>,
    },
    /// A large request's plan of milestones: show, edit, steer, pause, resume or stop it
    #[command(subcommand)]
    Plan(client::PlanCommand),
    /// Have a model with a fresh context try the app, and have what it shows to be broken repaired
    Review {
        session: SessionId,
        /// provider/name, in place of the default model
        #[arg(long)]
        model: Option<String>,
    },
    /// Where you are told that work has ended or needs you
    #[command(subcommand)]
    Notify(client::Notify),
    /// List a session's commits, newest first
    Commits { session: SessionId },
    /// Run the checks on a session's latest commit. It calls no model
    Check { session: SessionId },
    /// Bring back the files of a commit or a shelf, as a new commit
    Restore {
        session: SessionId,
        /// Its id. For one in `siesta commits`, the start is enough
        commit: String,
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
        #[command(flatten)]
        token: client::Token,
    },
    /// Merge a git remote's branch into a session, and check it. A token is read from SIESTA_GIT_TOKEN
    Pull(client::Pull),
    /// Push a session's history to a git remote. A token is read from SIESTA_GIT_TOKEN
    Push(client::Push),
    /// Print the git remote that a project remembers, or change it
    Remote(client::Remote),
    /// Let another account view or edit a project, and list who may
    Share(client::Share),
    /// Take that back. The project's previews get new addresses
    Unshare(client::Unshare),
    /// Build a checkpoint, serve it at the project's own address, and print that
    Publish(client::Publish),
    /// Take a published app down
    Unpublish { session: SessionId },
    /// Replace the address of a session's preview, and print the new one. The old one stops working
    NewAddress {
        session: SessionId,
        /// The published app's, and not the preview's
        #[arg(long)]
        site: bool,
    },
    /// Print a published app's address, or change its name, its domain or who may open it
    Site(client::Site),
    /// A published app that has a server: its log and its data
    #[command(subcommand)]
    Live(client::Live),
    /// The app's environment values
    #[command(subcommand)]
    Env(client::Env),
    /// Print a shell's completions. In ~/.bashrc: source <(siesta completions bash)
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
    /// Make workers' model calls, and keep each reply until a worker has logged it
    CallHost {
        #[arg(long, default_value_t = siesta_calls::DEFAULT_PORT)]
        port: u16,
        #[arg(long, default_value = "127.0.0.1")]
        host: String,
    },
    /// Build the template that sandboxes at E2B start from
    E2bTemplate(e2b::Template),
    /// Save the embedded stack to a file, or bring it back
    #[command(subcommand)]
    Backup(backup::Backup),
    /// Go on with a new secret when the old one is lost. Stop Siesta first
    ReplaceSecret,
    /// Run only the embedded Postgres and Temporal, for `api` and `worker` to share
    Services,
    #[command(hide = true)]
    OwnCallHost,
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
pub struct Listen {
    /// 0 takes any free port
    #[arg(long, default_value_t = settings::DEFAULT_PORT)]
    pub port: u16,
    #[arg(long, default_value = "127.0.0.1")]
    pub host: String,
}

fn explain_session(command: clap::Command) -> clap::Command {
    let help = "An id from `siesta ls`, or a project's from the browser's address";
    let explain = |arg: clap::Arg| if arg.get_id() == "session" && arg.is_positional() { arg.help(help) } else { arg };
    command.mut_args(explain).mut_subcommands(explain_session)
}

impl Command {
    /// The command's session argument, so that a project's id given there can be replaced by its session's.
    pub fn session(&mut self) -> Option<&mut SessionId> {
        use client::Env;
        match self {
            Self::Build(build) => build.session.as_mut(),
            Self::Pull(client::Pull { place, .. })
            | Self::Push(client::Push { place, .. })
            | Self::Remote(client::Remote { place, .. }) => Some(&mut place.session),
            Self::Plan(plan) => Some(plan.session()),
            Self::Live(live) => Some(live.session()),
            Self::Export(client::Export { session, .. })
            | Self::Env(
                Env::List { session }
                | Env::Set { session, .. }
                | Env::Unset { session, .. }
                | Env::Forget { session, .. },
            )
            | Self::Watch { session }
            | Self::Cancel { session }
            | Self::Open { session }
            | Self::Approve { session, .. }
            | Self::Deny { session, .. }
            | Self::Accept { session }
            | Self::Continue { session, .. }
            | Self::Review { session, .. }
            | Self::Commits { session }
            | Self::Check { session }
            | Self::Restore { session, .. }
            | Self::Branch { session, .. }
            | Self::Publish(client::Publish { session, .. })
            | Self::Site(client::Site { session, .. })
            | Self::NewAddress { session, .. }
            | Self::Unpublish { session } => Some(session),
            _ => None,
        }
    }
}

pub fn completions(shell: clap_complete::Shell) -> String {
    // The generator would offer the hidden commands too.
    let all = Arguments::command();
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set());
    let mut offered = clap::Command::new("siesta").args(all.get_arguments()).subcommands(shown);
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut offered, "siesta", &mut script);
    String::from_utf8_lossy(&script).into()
}
