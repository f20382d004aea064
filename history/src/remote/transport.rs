//! Plugs the HTTP client into libgit2, as a transport of its own.

use std::{
    cell::RefCell,
    io::{self, Cursor, Read, Write},
    sync::Once,
};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream, Transport};
use tokio::{runtime::Handle, sync::SemaphorePermit};

use super::{Remote, RemoteError, packets};
use crate::{HistoryError, Repository, Result, import};

const SCHEME: &str = "siesta";
const UPLOAD_PACK: &str = "git-upload-pack";
const RECEIVE_PACK: &str = "git-receive-pack";

/// One use of a remote.
struct Connection {
    remote: Remote,
    /// libgit2 would keep only an error's text.
    error: Option<HistoryError>,
    /// It is held while libgit2 unpacks what was fetched.
    _unpacking: Option<SemaphorePermit<'static>>,
}

thread_local! {
    /// libgit2 passes a transport nothing of its caller's, but it calls it on the caller's thread.
    static CONNECTION: RefCell<Option<Connection>> = const { RefCell::new(None) };
}

/// Does `work` with a libgit2 remote whose requests go to `remote`.
pub(super) async fn run<T: Send + 'static>(
    repository: &Repository,
    remote: &mut Remote,
    work: impl FnOnce(&mut git2::Remote) -> Result<T, git2::Error> + Send + 'static,
) -> Result<T> {
    let connection = Connection { remote: remote.clone(), error: None, _unpacking: None };
    let ran = repository.with_git(move |git| {
        let mut git_remote = git.remote_anonymous(&format!("{SCHEME}://remote"))?;
        CONNECTION.set(Some(connection));
        let done = work(&mut git_remote);
        let connection = CONNECTION.take().expect("only this function takes it");
        match (done, connection.error) {
            (_, Some(error)) => Err(error),
            (Err(error), None) => Err(RemoteError::Failed(error.message().into()).into()),
            (Ok(done), None) => Ok((done, connection.remote)),
        }
    });
    let (done, redirected) = ran.await?;
    *remote = redirected;
    Ok(done)
}

#[expect(unsafe_code, reason = "libgit2 offers no safe way")]
pub(crate) fn register() {
    static ONCE: Once = Once::new();
    // SAFETY: every use of a transport goes through a `History`, and so waits for this to finish.
    ONCE.call_once(|| _ = unsafe { git2::transport::register(SCHEME, |remote| Transport::smart(remote, true, Http)) });
}

struct Http;

impl SmartSubtransport for Http {
    fn action(&self, _url: &str, service: Service) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        Ok(Box::new(Exchange { service, request: Vec::new(), response: None }))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// One request and its response. The request is sent when libgit2 first reads.
struct Exchange {
    service: Service,
    request: Vec<u8>,
    response: Option<Cursor<Vec<u8>>>,
}

impl Write for Exchange {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.request.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Exchange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(response) = &mut self.response {
            return response.read(buffer);
        }
        let response = CONNECTION.with_borrow_mut(|connection| {
            let connection = connection.as_mut()?;
            let sent = Handle::current().block_on(connection.send(self.service, std::mem::take(&mut self.request)));
            sent.map_err(|error| connection.error = Some(error)).ok()
        });
        let response = response.ok_or_else(|| io::Error::other("the request failed"))?;
        self.response.insert(Cursor::new(response)).read(buffer)
    }
}

impl Connection {
    async fn send(&mut self, service: Service, request: Vec<u8>) -> Result<Vec<u8>> {
        Ok(match service {
            Service::UploadPackLs => packets::list_of_refs(&self.remote.advertisement(UPLOAD_PACK).await?)?.to_vec(),
            Service::ReceivePackLs => self.remote.advertisement(RECEIVE_PACK).await?,
            Service::ReceivePack => self.remote.call(RECEIVE_PACK, request).await?,
            Service::UploadPack => {
                let response = self.remote.call(UPLOAD_PACK, request).await?;
                self._unpacking = None;
                self._unpacking = import::UNPACKING.acquire().await.ok();
                let pack = packets::pack_in(&response)?;
                // An answer with no pack may hold the server's own error, which libgit2 reports.
                if !pack.is_empty() {
                    import::check_pack(&pack)?;
                }
                response
            }
        })
    }
}
