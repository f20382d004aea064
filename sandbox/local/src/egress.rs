//! A sandbox's only way out: an HTTP proxy that reaches the hosts on a list and no others.

use std::{convert::Infallible, sync::Arc, time::Duration};

use http_body_util::{Either, Full};
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::HOST,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use siesta_sandbox::{Grant, Host};
use tokio::net::{TcpStream, UnixListener, lookup_host};

use crate::folder::Folder;

type ProxyResponse = Response<Either<Incoming, Full<Bytes>>>;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

struct Allowed {
    always: Vec<Host>,
    /// The sandbox's folder, which holds the hosts that its owner approved.
    folder: Folder,
}

pub async fn serve(listener: UnixListener, always: Vec<Host>, folder: Folder) {
    let allowed = Arc::new(Allowed { always, folder });
    loop {
        let Ok((connection, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let allowed = allowed.clone();
        let service = service_fn(move |request| answer(request, allowed.clone()));
        let serving = hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(connection), service);
        tokio::spawn(serving.with_upgrades());
    }
}

async fn answer(request: Request<Incoming>, allowed: Arc<Allowed>) -> Result<ProxyResponse, Infallible> {
    let target = Host {
        host: request.uri().host().unwrap_or_default().to_ascii_lowercase(),
        port: request.uri().port_u16().unwrap_or(80),
    };
    if allowed.folder.is_disconnected() {
        return Ok(text(StatusCode::FORBIDDEN, format!("{target} cannot be reached while the app is checked\n")));
    }
    let grant = if allowed.always.contains(&target) {
        None
    } else if let Some(grant) = allowed.folder.grants().into_iter().rfind(|grant| grant.host == target) {
        Some(grant)
    } else {
        allowed.folder.note_missed_host("refused", &target);
        return Ok(text(StatusCode::FORBIDDEN, format!("{target} is not on this sandbox's allow-list\n")));
    };
    let is_granted = grant.is_some();
    let forwarded = forward(request, &target, grant).await;
    if is_granted && forwarded.is_err() {
        allowed.folder.note_missed_host("unreachable", &target);
    }
    Ok(forwarded.unwrap_or_else(|error| text(StatusCode::BAD_GATEWAY, format!("{}: {error}\n", target.host))))
}

async fn forward(
    mut request: Request<Incoming>,
    target: &Host,
    grant: Option<Grant>,
) -> Result<ProxyResponse, Box<dyn std::error::Error>> {
    // Resolved once, so that the address which is checked is the one that is dialled.
    let resolved = lookup_host(target.to_string()).await?;
    let addresses: Vec<_> = resolved.filter(|at| grant.as_ref().is_none_or(|grant| grant.covers(at.ip()))).collect();
    if addresses.is_empty() {
        return Ok(text(StatusCode::FORBIDDEN, format!("{target} is on a private network\n")));
    }
    let connecting = TcpStream::connect(&*addresses);
    let mut outside = tokio::time::timeout(CONNECT_TIMEOUT, connecting).await??;
    if request.method() == Method::CONNECT {
        tokio::spawn(async move {
            if let Ok(inside) = hyper::upgrade::on(request).await {
                let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(inside), &mut outside).await;
            }
        });
        return Ok(text(StatusCode::OK, String::new()));
    }
    // The host that was checked is the one asked, whatever header came with the request.
    let authority = request.uri().authority().map_or("", |authority| authority.as_str()).parse()?;
    request.headers_mut().insert(HOST, authority);
    *request.uri_mut() = request.uri().path_and_query().map_or("/", |path| path.as_str()).parse()?;
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(outside)).await?;
    tokio::spawn(connection);
    Ok(sender.send_request(request).await?.map(Either::Left))
}

fn text(status: StatusCode, body: String) -> ProxyResponse {
    let mut response = Response::new(Either::Right(Full::from(body)));
    *response.status_mut() = status;
    response
}
