//! Runs one command to its end, whether or not anyone is still listening.

use std::{
    os::fd::AsFd,
    sync::Arc,
    time::{Duration, Instant},
};

use encoding_rs::{Decoder, UTF_8};
use siesta_sandbox::proto::{Exit, Output, Run, exit::Ending, reply::Kind};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::{
    capped_output::CappedOutput,
    outcomes::Outcome,
    processes::{Child, Processes, end_group},
    refused,
};

/// Past this a command is printing in a loop, and would only burn its whole timeout.
const FLOOD_BYTES: usize = 256 << 20;
const PIPE_BYTES: usize = 64 << 10;

pub fn start(processes: &Arc<Processes>, run: Run, outcome: Arc<Outcome>) {
    match processes.spawn(&run.command, &run.env) {
        Ok(child) => drop(tokio::spawn(follow(processes.clone(), child, run, outcome))),
        Err(error) => outcome.finish(Kind::Failure(refused(format!("the command could not be started: {error}")))),
    }
}

async fn follow(processes: Arc<Processes>, mut child: Child, run: Run, outcome: Arc<Outcome>) {
    let started = Instant::now();
    let (mut stdout, mut stderr) = (Pipe::new(child.stdout, false), Pipe::new(child.stderr, true));
    let mut capped = CappedOutput::new(run.keep_bytes as usize);
    let mut deadline = std::pin::pin!(tokio::time::sleep(Duration::from_millis(run.timeout_ms)));
    let mut exit = Exit::default();

    exit.code = loop {
        let running = exit.ending() == Ending::Exited;
        let ending = tokio::select! {
            code = &mut child.exit_code => break code.unwrap_or(-1),
            () = &mut deadline, if running => Ending::TimedOut,
            () = outcome.stop.cancelled(), if running => Ending::Stopped,
            output = async { tokio::select! { output = stdout.next() => output, output = stderr.next() => output } } => {
                capped.push(output).into_iter().for_each(|head| outcome.push(Kind::Output(head)));
                if !running || capped.dropped() < FLOOD_BYTES {
                    continue;
                }
                exit.limit = format!("it printed more than {} MB", FLOOD_BYTES >> 20);
                Ending::OverLimit
            }
        };
        exit.set_ending(ending);
        end_group(child.pid);
    };
    if exit.code != 0
        && let Some(limit) = processes.limit_passed_since(started)
    {
        exit = Exit { ending: Ending::OverLimit.into(), limit, ..exit };
    }

    // A background process may hold the pipes open for ever, so only what is in them now is waited for.
    let heads: Vec<_> = [stdout.leave(), stderr.leave()].into_iter().filter_map(|rest| capped.push(rest)).collect();
    heads.into_iter().chain(capped.into_tail()).for_each(|output| outcome.push(Kind::Output(output)));
    outcome.finish(Kind::Exit(exit));
}

/// One of a process's output streams, as text.
pub struct Pipe<R> {
    reader: R,
    is_stderr: bool,
    decoder: Decoder,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + AsFd + Unpin + Send + 'static> Pipe<R> {
    pub fn new(reader: R, is_stderr: bool) -> Self {
        Self { reader, is_stderr, decoder: UTF_8.new_decoder_without_bom_handling(), buffer: vec![0; PIPE_BYTES] }
    }

    /// Never returns once the stream has ended. Safe to cancel.
    pub async fn next(&mut self) -> Output {
        match self.reader.read(&mut self.buffer).await {
            Ok(length @ 1..) => self.decode(length, false),
            _ => std::future::pending().await,
        }
    }

    /// Takes what is waiting. Anything later is discarded, so that its writer is neither blocked nor killed.
    pub fn leave(mut self) -> Output {
        let length = nix::unistd::read(&self.reader, &mut self.buffer).unwrap_or(0);
        let rest = self.decode(length, true);
        tokio::spawn(async move { tokio::io::copy(&mut self.reader, &mut tokio::io::sink()).await });
        rest
    }

    fn decode(&mut self, length: usize, last: bool) -> Output {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(length).unwrap_or_default());
        let _ = self.decoder.decode_to_string(&self.buffer[..length], &mut text, last);
        Output { stderr: self.is_stderr, text }
    }
}
