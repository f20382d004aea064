//! As much of SMTP as a mail library needs to hand a message to a server on its own machine.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
    sync::Semaphore,
    time::timeout,
};

use crate::{mail::Mailroom, pause_after_accept_error};

const MAX_MESSAGE_BYTES: usize = 10 << 20;
const MAX_COMMAND_BYTES: usize = 1000;
const MAX_RECIPIENTS: usize = 50;
/// The guest's memory is not counted against the app, so this bounds what an app can make it hold.
const CONNECTIONS_AT_ONCE: usize = 4;
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);

type Client = BufReader<TcpStream>;

pub async fn serve(listener: TcpListener, mailroom: Arc<Mailroom>) {
    let turns = Arc::new(Semaphore::new(CONNECTIONS_AT_ONCE));
    while let Ok(turn) = turns.clone().acquire_owned().await {
        let Ok((connection, _)) = listener.accept().await else {
            pause_after_accept_error().await;
            continue;
        };
        let mailroom = mailroom.clone();
        tokio::spawn(async move {
            let _ = converse(BufReader::new(connection), &mailroom).await;
            drop(turn);
        });
    }
}

async fn converse(mut client: Client, mailroom: &Mailroom) -> io::Result<()> {
    let mut recipients = Vec::new();
    let mut answer = "220 Siesta".to_owned();
    loop {
        client.write_all(format!("{answer}\r\n").as_bytes()).await?;
        let line = String::from_utf8_lossy(&read_line(&mut client, MAX_COMMAND_BYTES).await?).into_owned();
        let verb = line.get(..4).unwrap_or_default().to_ascii_uppercase();
        answer = match (verb.as_str(), address_in(&line)) {
            ("EHLO", _) => format!("250-Siesta\r\n250-8BITMIME\r\n250 SIZE {MAX_MESSAGE_BYTES}"),
            ("HELO" | "NOOP", _) => "250 OK".into(),
            ("MAIL" | "RSET", _) => {
                recipients.clear();
                "250 OK".into()
            }
            ("RCPT", _) if recipients.len() >= MAX_RECIPIENTS => {
                format!("452 A mail has at most {MAX_RECIPIENTS} recipients")
            }
            ("RCPT", Some(address)) => {
                recipients.push(address.to_owned());
                "250 OK".into()
            }
            ("RCPT", None) => "501 That is not an address".into(),
            ("DATA", _) if recipients.is_empty() => "503 Name a recipient first".into(),
            ("DATA", _) => {
                client.write_all(b"354 Go on\r\n").await?;
                let Some(message) = read_message(&mut client).await? else {
                    let refusal = format!("552 A mail holds at most {MAX_MESSAGE_BYTES} bytes\r\n");
                    return client.write_all(refusal.as_bytes()).await;
                };
                match mailroom.deliver(std::mem::take(&mut recipients), &message).await {
                    Ok(()) => "250 OK".into(),
                    Err(why) => format!("554 {}", why.replace(['\r', '\n'], " ")),
                }
            }
            ("QUIT", _) => return client.write_all(b"221 Bye\r\n").await,
            _ => "502 That is not offered".into(),
        };
    }
}

fn address_in(line: &str) -> Option<&str> {
    Some(line.split_once('<')?.1.split_once('>')?.0).filter(|address| address.contains('@'))
}

/// It is `None` if the message is too long.
async fn read_message(client: &mut Client) -> io::Result<Option<Vec<u8>>> {
    let mut message = Vec::new();
    while message.len() <= MAX_MESSAGE_BYTES {
        let line = read_line(client, MAX_MESSAGE_BYTES).await?;
        if line == b".\r\n" {
            return Ok(Some(message));
        }
        // The sender doubles a dot at the start of a line.
        message.extend(line.strip_prefix(b".").unwrap_or(&line));
    }
    Ok(None)
}

async fn read_line(client: &mut Client, max_bytes: usize) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    match timeout(SILENCE_TIMEOUT, client.take(max_bytes as u64).read_until(b'\n', &mut line)).await?? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        _ => Ok(line),
    }
}
