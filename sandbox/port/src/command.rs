//! Following a command that runs in a sandbox.

use std::time::Duration;

use crate::{
    Connection, Result, SandboxError,
    proto::{self, exit::Ending, reply::Kind},
    replies::{next_reply, unexpected_reply},
};

pub struct Command {
    connection: Connection,
    reply_timeout: Duration,
    output: String,
}

pub enum Progress {
    Output(proto::Output),
    Finished(Finished),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    /// Both streams as they arrived, already capped by the guest.
    pub output: String,
    pub exit: proto::Exit,
}

/// What the guest knows of a write or a command that was sent to it earlier.
#[derive(Debug, Clone, PartialEq)]
pub enum Collected {
    NeverStarted,
    Written,
    Ran(Finished),
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        self.exit.ending() == Ending::Exited && self.exit.code == 0
    }

    /// Turns the result into an error if the disk was full. A check that was short of room says nothing about the
    /// project.
    pub fn unless_disk_was_full(self) -> Result<Self> {
        if self.exit.disk_was_full { Err(SandboxError::DiskFull) } else { Ok(self) }
    }

    /// The output, without the colour codes that some programs print even with no terminal.
    pub fn plain_output(&self) -> std::borrow::Cow<'_, str> {
        console::strip_ansi_codes(&self.output)
    }

    /// How it ended, as a sentence.
    pub fn ending(&self) -> String {
        match self.exit.ending() {
            Ending::Exited => format!("Exit code {}.", self.exit.code),
            Ending::TimedOut => "It timed out, and was ended with everything it had started.".into(),
            Ending::Stopped => "It was stopped before it finished.".into(),
            Ending::OverLimit => format!("It was ended because {}.", self.exit.limit),
        }
    }
}

impl Command {
    pub(crate) fn new(connection: Connection, reply_timeout: Duration) -> Self {
        Self { connection, reply_timeout, output: String::new() }
    }

    /// Waits for more output or for the end. It is not safe to cancel, as a frame may be half read.
    pub async fn next(&mut self) -> Result<Progress> {
        let reply = next_reply(&mut self.connection, self.reply_timeout).await?;
        self.take(reply)
    }

    pub async fn finish(mut self) -> Result<Finished> {
        loop {
            if let Progress::Finished(finished) = self.next().await? {
                return Ok(finished);
            }
        }
    }

    pub(crate) async fn collect(mut self) -> Result<Collected> {
        match next_reply(&mut self.connection, self.reply_timeout).await? {
            Kind::NeverStarted(_) => Ok(Collected::NeverStarted),
            Kind::Done(_) => Ok(Collected::Written),
            reply => match self.take(reply)? {
                Progress::Finished(finished) => Ok(Collected::Ran(finished)),
                Progress::Output(_) => self.finish().await.map(Collected::Ran),
            },
        }
    }

    fn take(&mut self, reply: Kind) -> Result<Progress> {
        match reply {
            Kind::Output(output) => {
                self.output.push_str(&output.text);
                Ok(Progress::Output(output))
            }
            Kind::Exit(exit) => Ok(Progress::Finished(Finished { output: std::mem::take(&mut self.output), exit })),
            _ => Err(unexpected_reply()),
        }
    }
}
