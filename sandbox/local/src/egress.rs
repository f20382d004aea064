//! A sandbox's only way out: an HTTP proxy that reaches the hosts on a list and no others.

use std::{convert::Infallible, str::FromStr, sync::Arc, time::Duration};

use http_body_util::{Either, Full};
use hyper::{
    Method, Request, Response, StatusCode,
    body::{Bytes, Incoming},
    header::HOST,
    service::service_fn,
};
use hyper_util::rt::TokioIo;
use serde::{Deserialize, Serialize};
use tokio::net::{TcpStream, UnixListener};

type Reply = Response<Either<Incoming, Full<Bytes>>>;

const CONNECT_PATIENCE: Duration = Duration::from_secs(15);

/// An exact host and port. There are no wildcards, so whatever is reached was named by the operator.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct AllowedHost {
    host: String,
    port: u16,
}

impl AllowedHost {
    pub fn of(url: &url::Url) -> Option<Self> {
        Some(Self { host: url.host_str()?.to_owned(), port: url.port_or_known_default()? })
    }
}

impl FromStr for AllowedHost {
    type Err = String;

    /// `host`, which means port 443, or `host:port`.
    fn from_str(text: &str) -> Result<Self, String> {
        let url = url::Url::parse(&format!("https://{text}")).ok().filter(|_| !text.contains(['/', '*', '@']));
        url.as_ref().and_then(Self::of).ok_or_else(|| format!("`{text}` is not a host or host:port"))
    }
}

pub async fn serve(listener: UnixListener, allowed: Vec<AllowedHost>) {
    let allowed: Arc<[AllowedHost]> = allowed.into();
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

async fn answer(request: Request<Incoming>, allowed: Arc<[AllowedHost]>) -> Result<Reply, Infallible> {
    let target = AllowedHost {
        host: request.uri().host().unwrap_or_default().to_ascii_lowercase(),
        port: request.uri().port_u16().unwrap_or(80),
    };
    if !allowed.contains(&target) {
        let refusal = format!("{}:{} is not on this sandbox's allow-list\n", target.host, target.port);
        return Ok(text(StatusCode::FORBIDDEN, refusal));
    }
    let forwarded = forward(request, &target).await;
    Ok(forwarded.unwrap_or_else(|error| text(StatusCode::BAD_GATEWAY, format!("{}: {error}\n", target.host))))
}

async fn forward(mut request: Request<Incoming>, target: &AllowedHost) -> Result<Reply, Box<dyn std::error::Error>> {
    let connecting = TcpStream::connect(format!("{}:{}", target.host, target.port));
    let mut outside = tokio::time::timeout(CONNECT_PATIENCE, connecting).await??;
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

fn text(status: StatusCode, body: String) -> Reply {
    let mut response = Response::new(Either::Right(Full::from(body)));
    *response.status_mut() = status;
    response
}
