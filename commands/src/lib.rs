//! What people ask Siesta to do, with typed errors and no HTTP. The API and workers call the same functions, so a job
//! starts by the same rules whoever asks for it.
//!
//! A command is given a session that its caller has already found to be the user's own.

pub mod carrying_on;
pub mod changes;
pub mod channels;
mod dispatch;
mod dispatch_apps;
mod dispatch_attributes;
mod dispatch_plans;
mod error;
pub mod imports;
pub mod live;
pub mod members;
pub mod messages;
mod model_access;
pub mod names;
pub mod outside;
pub mod plans;
pub mod projects;
pub mod publishing;
pub mod pulls;
pub mod pushes;
mod queue;
pub mod remotes;
mod repositories;
mod requests;
pub mod reviews;
pub mod secrets;
pub mod sessions;
pub mod site_settings;

pub use dispatch::{DispatchError, Dispatcher, ExistingSchedule};
pub use dispatch_apps::Scheduled;
pub use error::{CommandError, Result};
pub use model_access::{ModelAccess, endpoint_or_shared};
pub use queue::{Accepted, Queue, RequestKey, has_anothers_job};
pub use repositories::Repositories;
pub use secrets::redactor;

pub const MAX_MESSAGE_BYTES: usize = 64 << 10;
pub const MAX_EDIT_BYTES: usize = 256 << 10;
