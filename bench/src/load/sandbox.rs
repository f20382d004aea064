//! Sandboxes that exist only in memory. The real host serves them, so Siesta's side of the wire is the shipped one.

use std::{
    collections::{BTreeMap, HashMap},
    io,
    sync::{Arc, LazyLock, Mutex},
    time::Duration,
};

use async_trait::async_trait;
use siesta_sandbox::{
    Connection, Grant, Host, Listed, Result, SandboxError, SandboxName, SandboxProvider, blob_id, frame,
    proto::{self, Empty, failure, reply::Kind, request::Call},
    template,
};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use siesta_testkit::lock;

const CREATION: Duration = Duration::from_millis(3070);
const PREVIEW_WAIT: Duration = Duration::from_millis(2400);
const DONE: Kind = Kind::Done(Empty {});

/// Each path's content id and content.
type Files = BTreeMap<String, Arc<(String, Vec<u8>)>>;

static TEMPLATE: LazyLock<Files> =
    LazyLock::new(|| template::files().into_iter().map(|file| stored(file.path, file.content)).collect());

pub struct StandIns {
    takes_time: bool,
    guests: Mutex<HashMap<SandboxName, Arc<Mutex<Guest>>>>,
}

struct Guest {
    files: Files,
    /// The last reply to each call that has an id.
    outcomes: HashMap<String, Kind>,
}

fn stored(path: String, content: Vec<u8>) -> (String, Arc<(String, Vec<u8>)>) {
    (path, Arc::new((blob_id(&content), content)))
}

/// The one command that does anything: it prints that many pieces of that size, to each stream in turn.
pub fn print(pieces: usize, bytes: usize) -> String {
    format!("print {pieces} {bytes}")
}

impl StandIns {
    pub fn new(takes_time: bool) -> Self {
        Self { takes_time, guests: Mutex::default() }
    }
}

impl Guest {
    fn answer(&mut self, call: Call) -> Vec<Kind> {
        let file = |path: &str| {
            Some(Kind::File(proto::File { path: path.into(), kind: 0, content: self.files.get(path)?.1.clone() }))
        };
        let lines = || Kind::Lines(proto::Lines { lines: self.files.keys().cloned().collect(), more: false });
        let last = match call {
            Call::Read(read) => file(&read.path)
                .unwrap_or(Kind::Failure(proto::Failure { kind: failure::Kind::NotFound.into(), message: read.path })),
            Call::List(_) | Call::Search(_) => lines(),
            Call::Fetch(wanted) => return wanted.paths.iter().filter_map(|path| file(path)).chain([DONE]).collect(),
            Call::Scan(_) => {
                let entries = self.files.iter().map(|(path, file)| proto::Entry {
                    path: path.clone(),
                    kind: 0,
                    size: file.1.len() as u64,
                    blob_id: file.0.clone(),
                });
                Kind::Inventory(proto::Inventory { entries: entries.collect(), ..Default::default() })
            }
            Call::Write(write) => {
                self.files.extend([stored(write.path, write.content)]);
                self.outcomes.insert(write.id, DONE);
                DONE
            }
            Call::Apply(apply) => {
                for path in &apply.delete {
                    self.files.remove(path);
                }
                self.files.extend(apply.write.into_iter().map(|file| stored(file.path, file.content)));
                DONE
            }
            Call::Run(run) => {
                let exit = Kind::Exit(proto::Exit::default());
                let output = output_of(&run).into_iter().map(Kind::Output).chain([exit.clone()]).collect();
                self.outcomes.insert(run.id, exit);
                return output;
            }
            Call::Collect(id) => self.outcomes.get(&id).cloned().unwrap_or(Kind::NeverStarted(Empty {})),
            Call::Survey(_) => Kind::Digest(proto::Digest::default()),
            Call::Probe(_) => Kind::Probed(proto::Probed { status: 200, log: String::new() }),
            _ => DONE,
        };
        vec![last]
    }
}

fn output_of(run: &proto::Run) -> Vec<proto::Output> {
    let numbers = run.command.strip_prefix("print ").and_then(|numbers| numbers.split_once(' '));
    match numbers.and_then(|(pieces, bytes)| pieces.parse().ok().zip(bytes.parse().ok())) {
        Some((pieces, bytes)) => {
            (0..pieces).map(|piece: usize| proto::Output { stderr: piece % 2 == 1, text: "x".repeat(bytes) }).collect()
        }
        None if run.env.contains_key("JUDGE_REQUEST") => {
            vec![proto::Output {
                stderr: false,
                text: r#"{"checks":[{"name":"render","outcome":"passed","output":""}]}"#.into(),
            }]
        }
        None => Vec::new(),
    }
}

async fn serve(guest: Arc<Mutex<Guest>>, mut connection: DuplexStream, takes_time: bool) -> io::Result<()> {
    let call = frame::read::<proto::Request>(&mut connection).await?.call.ok_or(io::ErrorKind::InvalidData)?;
    if takes_time && matches!(call, Call::Probe(_)) {
        tokio::time::sleep(PREVIEW_WAIT).await;
    }
    let is_relay = matches!(call, Call::Relay(_));
    let replies = lock(&guest).answer(call);
    for kind in replies {
        frame::write(&mut connection, &proto::Reply { kind: Some(kind), ..Default::default() }).await?;
    }
    if is_relay && connection.read(&mut [0; 1024]).await? > 0 {
        connection.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").await?;
    }
    Ok(())
}

#[async_trait]
impl SandboxProvider for StandIns {
    async fn create(&self, name: &SandboxName) -> Result<String> {
        if self.takes_time && name.clean_room.is_none() {
            tokio::time::sleep(CREATION).await;
        }
        lock(&self.guests)
            .insert(name.clone(), Arc::new(Mutex::new(Guest { files: TEMPLATE.clone(), outcomes: HashMap::new() })));
        Ok(String::new())
    }

    async fn restart(&self, name: &SandboxName) -> Result<()> {
        lock(&self.guests).get(name).map(drop).ok_or(SandboxError::Gone)
    }

    fn open_hosts(&self) -> Vec<Host> {
        Vec::new()
    }

    async fn grant(&self, _: &SandboxName, _: &[Grant]) -> Result<()> {
        Ok(())
    }

    async fn disconnect(&self, _: &SandboxName) -> Result<()> {
        Ok(())
    }

    async fn dial(&self, name: &SandboxName) -> Result<Connection> {
        let guest = lock(&self.guests).get(name).cloned().ok_or(SandboxError::Gone)?;
        let (caller, connection) = tokio::io::duplex(64 << 10);
        tokio::spawn(serve(guest, connection, self.takes_time));
        Ok(Box::new(caller))
    }

    async fn destroy(&self, name: &SandboxName) -> Result<()> {
        lock(&self.guests).remove(name);
        Ok(())
    }

    async fn list(&self) -> Result<Vec<Listed>> {
        Ok(lock(&self.guests)
            .keys()
            .filter(|name| name.clean_room.is_none())
            .map(|name| Listed { name: name.clone(), alive: true, leaving: false, expiring: false })
            .collect())
    }
}
