//! An outside Postgres and an outside Temporal, each behind the kind of proxy that hosted ones have.

use std::sync::Arc;

use hyper::{Request, Response, body::Incoming};
use hyper_util::rt::{TokioExecutor, TokioIo};
use siesta_store::Store;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::rustls::{ServerConfig, crypto::CryptoProvider, pki_types::PrivatePkcs8KeyDer};

use crate::harness::*;

/// Gives each connection to `relay`, with one of its own to `upstream`. Returns its port.
async fn proxy<Relaying: Future<Output = Result<()>> + Send + 'static>(
    upstream: String,
    relay: impl Fn(TcpStream, TcpStream) -> Relaying + Send + 'static,
) -> Result<u16> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let port = listener.local_addr()?.port();
    tokio::spawn(async move {
        while let (Ok((client, _)), Ok(server)) = (listener.accept().await, TcpStream::connect(&upstream).await) {
            let _ = (client.set_nodelay(true), server.set_nodelay(true));
            tokio::spawn(relay(client, server));
        }
    });
    Ok(port)
}

/// As a pooler in transaction mode does.
async fn drop_notifications(client: TcpStream, server: TcpStream) -> Result<()> {
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.into_split(), server.into_split());
    tokio::spawn(async move { tokio::io::copy(&mut from_client, &mut to_server).await });
    loop {
        let (kind, length) = (from_server.read_u8().await?, from_server.read_u32().await?);
        let mut body = vec![0; length as usize - 4];
        from_server.read_exact(&mut body).await?;
        if kind != b'A' {
            to_client.write_all(&[&[kind][..], &length.to_be_bytes(), &body].concat()).await?;
        }
    }
}

/// As PgBouncer does, unless its `ignore_startup_parameters` is set.
async fn refuse_unknown_parameters(mut client: TcpStream, mut server: TcpStream) -> Result<()> {
    const KNOWN: &[&str] = &["user", "database", "client_encoding", "datestyle", "timezone", "application_name"];
    let length = client.read_u32().await?;
    let mut startup = vec![0; length as usize - 4];
    client.read_exact(&mut startup).await?;
    let parameters = str::from_utf8(&startup[4..])?.to_lowercase();
    if let Some(name) = parameters.split('\0').step_by(2).find(|name| !name.is_empty() && !KNOWN.contains(name)) {
        let error = format!("SFATAL\0C08P01\0Munsupported startup parameter: {name}\0\0");
        let length = (error.len() as u32 + 4).to_be_bytes();
        return Ok(client.write_all(&[b"E", &length[..], error.as_bytes()].concat()).await?);
    }
    server.write_all(&[&length.to_be_bytes()[..], &startup].concat()).await?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

#[tokio::test]
async fn siesta_starts_behind_a_pooler_that_takes_only_the_usual_parameters() -> Result<()> {
    let mut stack = Stack::new(binary(), &[])?;
    stack.start_services().await?;
    let mut url = url::Url::parse(&stack.database_url()?)?;
    let pooler = proxy(format!("127.0.0.1:{}", url.port().unwrap()), refuse_unknown_parameters).await?;
    url.set_port(Some(pooler)).unwrap();
    stack.settings.insert("SIESTA_DATABASE_URL".into(), url.to_string());
    stack.start_api().await?;
    stack.api.create_project().await?;
    assert!(Store::answers(url.as_str()).await);
    Ok(())
}

#[tokio::test]
async fn many_may_migrate_at_once_and_a_postgres_that_delivers_no_notifications_is_refused() -> Result<()> {
    let mut stack = Stack::new(binary(), &[])?;
    stack.start_services().await?;
    let mut url = url::Url::parse(&stack.database_url()?)?;
    futures_util::future::try_join_all([(); 8].map(|()| Store::connect(url.as_str()))).await?;

    let pooler = proxy(format!("127.0.0.1:{}", url.port().unwrap()), drop_notifications).await?;
    url.set_port(Some(pooler)).unwrap();
    stack.settings.insert("SIESTA_DATABASE_URL".into(), url.into());
    assert_exit(&stack.run(&["worker"]).await?, 1, "LISTEN delivers nothing");
    Ok(())
}

#[tokio::test]
async fn a_job_runs_on_a_temporal_that_needs_tls_and_an_api_key() -> Result<()> {
    let (mut stack, model) = stack_with_own_services(&[]).await?;
    stack.start_services().await?;
    let rcgen::CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["localhost".into()])?;
    let tls = ServerConfig::builder_with_provider(CryptoProvider::get_default().unwrap().clone())
        .with_safe_default_protocol_versions()?;
    let key = PrivatePkcs8KeyDer::from(signing_key.serialize_der());
    let mut tls = tls.with_no_client_auth().with_single_cert(vec![cert.der().clone()], key.into())?;
    tls.alpn_protocols = vec![b"h2".into()];
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(tls));
    let guard = move |client, server| {
        let accepting = acceptor.accept(client);
        async move {
            let (sender, connection) =
                hyper::client::conn::http2::handshake(TokioExecutor::new(), TokioIo::new(server)).await?;
            tokio::spawn(connection);
            let service = hyper::service::service_fn(move |request: Request<Incoming>| {
                let mut sender = sender.clone();
                async move {
                    if request.headers().get("authorization").is_none_or(|given| given != "Bearer the-key") {
                        let refusal =
                            Response::builder().header("content-type", "application/grpc").header("grpc-status", 16);
                        return anyhow::Ok(refusal.body(axum::body::Body::empty())?);
                    }
                    Ok(sender.send_request(request).await?.map(axum::body::Body::new))
                }
            });
            let serving = hyper::server::conn::http2::Builder::new(TokioExecutor::new());
            Ok(serving.serve_connection(TokioIo::new(accepting.await?), service).await?)
        }
    };
    let address = format!("localhost:{}", proxy(stack.temporal_address()?, guard).await?);
    let settings = [
        ("TEMPORAL_ADDRESS", &*address),
        ("TEMPORAL_API_KEY", "the-key"),
        ("TEMPORAL_TLS_SERVER_CA_CERT_DATA", &cert.pem()),
    ];
    stack.settings.extend(settings.map(|(name, value)| (name.into(), value.into())));

    for (name, wrong) in [
        ("TEMPORAL_API_KEY", "another"),
        ("TEMPORAL_TLS_SERVER_CA_CERT_DATA", &rcgen::generate_simple_self_signed(["localhost".into()])?.cert.pem()),
    ] {
        let worker = tokio::process::Command::from(stack.command(&["worker"])).env(name, wrong).output().await?;
        assert_exit(&worker, 1, "TEMPORAL_ADDRESS");
    }
    stack.start_api().await?;
    stack.start_worker().await?;
    let test = async |world: &mut World| {
        assert_eq!(world.shell("echo through").await?, "through\nExit code 0.");
        // While the proxy still runs: a worker's stop waits on Temporal.
        world.stack.kill_workers().await
    };
    World::run(stack, model, test).await.map(drop)
}
