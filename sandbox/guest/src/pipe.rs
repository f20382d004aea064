//! One of a process's output streams, as text that shows none of the app's environment values.

use std::os::fd::AsFd;

use encoding_rs::{Decoder, UTF_8};
use siesta_sandbox::{Redactor, proto::Output};
use tokio::io::{AsyncRead, AsyncReadExt};

const PIPE_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

pub struct Pipe<R> {
    reader: R,
    stream: Stream,
    decoder: Decoder,
    redactor: Redactor,
    held: String,
    buffer: Vec<u8>,
}

impl<R: AsyncRead + AsFd + Unpin + Send + 'static> Pipe<R> {
    pub fn new(reader: R, stream: Stream, redactor: Redactor) -> Self {
        Self {
            reader,
            stream,
            redactor,
            held: String::new(),
            decoder: UTF_8.new_decoder_without_bom_handling(),
            buffer: vec![0; PIPE_BYTES],
        }
    }

    /// Waits for more output, and so never returns once the stream has ended. It is safe to cancel.
    pub async fn next(&mut self) -> Output {
        match self.reader.read(&mut self.buffer).await {
            Ok(length @ 1..) => self.decode(length, false),
            _ => std::future::pending().await,
        }
    }

    /// Takes what is waiting. Anything later is discarded, so that its writer is neither blocked nor killed.
    pub fn drain(mut self) -> Output {
        let length = nix::unistd::read(&self.reader, &mut self.buffer).unwrap_or(0);
        let rest = self.decode(length, true);
        tokio::spawn(async move { tokio::io::copy(&mut self.reader, &mut tokio::io::sink()).await });
        rest
    }

    fn decode(&mut self, length: usize, last: bool) -> Output {
        let mut text = String::with_capacity(self.decoder.max_utf8_buffer_length(length).unwrap_or_default());
        let _ = self.decoder.decode_to_string(&self.buffer[..length], &mut text, last);
        let mut text = self.redactor.redact_next(&mut self.held, &text);
        if last {
            text += &self.held;
        }
        Output { stderr: self.stream == Stream::Stderr, text }
    }
}
