//! Reading the guest's replies, and turning its failures into errors.

use std::time::Duration;

use crate::{
    Connection, Result, SandboxError, frame,
    proto::{self, failure, reply::Kind},
};

/// How long a guest may take over anything but a command.
pub(crate) const REPLY_TIMEOUT: Duration = Duration::from_secs(90);

pub(crate) async fn next_frame(connection: &mut Connection, timeout: Duration) -> Result<proto::Reply> {
    let read = tokio::time::timeout(timeout, frame::read(connection)).await;
    Ok(read.map_err(|_| SandboxError::Unreachable("the guest did not answer in time".into()))??)
}

pub(crate) async fn next_reply(connection: &mut Connection, timeout: Duration) -> Result<Kind> {
    match next_frame(connection, timeout).await?.kind.ok_or_else(unexpected_reply)? {
        Kind::Failure(failed) => Err(match failed.kind() {
            failure::Kind::Refused => SandboxError::Refused(failed.message),
            failure::Kind::NotFound => SandboxError::NotFound(failed.message),
            failure::Kind::Fenced => SandboxError::Fenced,
        }),
        kind => Ok(kind),
    }
}

pub(crate) fn unexpected_reply() -> SandboxError {
    SandboxError::Unreachable("the guest's reply does not fit the call".into())
}
