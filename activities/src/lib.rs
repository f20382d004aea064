//! The worker: the activities that take a job's steps, and the parts that they work with.
//!
//! | Part | Its one job |
//! |---|---|
//! | `Journal` | Reads a job's log, and gives each step the `Fence` that all its writes go through |
//! | `Sandboxes` | Starts, restarts and puts away a session's sandbox |
//! | `Workspaces` | Moves files between a sandbox and storage |
//! | `Models` | Makes a model request that can be paid for, and has a call host make it |
//! | `Memories` | Finds what every request begins with |
//! | `Releases` | Tells a job what became of the release that it gave to a live app |
//! | `AppRunner` | Takes the steps of a live app, and watches those that are awake |
//!
//! A step is a function in `steps/`, which is given the parts that it needs and returns what to write.

mod auto_push;
mod disk;
mod error;
mod folds;
mod following;
mod journal;
mod lease;
mod live;
mod mailer;
mod maintenance;
mod measures;
pub mod memory;
mod models;
mod notify;
mod reconciler;
mod registration;
mod releases;
mod sandboxes;
mod steps;
mod worker;
mod workspaces;

pub use error::{Error, Result};
pub use live::AppSettings;
pub use mailer::Mailer;
pub use worker::{Services, Settings, Worker};
