//! Mutual TLS, over a WebSocket or any other stream. Both ends make the same key from a shared secret, and trust only that key.

use std::{error::Error, future::ready, io, sync::Arc};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt, TryStreamExt};
use ring::digest::{SHA256, digest};
use siesta_sandbox::Duplex;
use tokio_rustls::{
    TlsAcceptor, TlsConnector,
    rustls::{
        ClientConfig, RootCertStore, ServerConfig,
        crypto::CryptoProvider,
        pki_types::{PrivatePkcs8KeyDer, ServerName},
        server::WebPkiClientVerifier,
        version::TLS13,
    },
};
use tokio_tungstenite::{WebSocketStream, tungstenite::Message};
use tokio_util::io::{CopyToBytes, SinkWriter, StreamReader};

/// A secret must be this long, because anyone who connects sees the public key, and can then guess at the secret
/// offline.
pub const SHORTEST_SECRET: usize = 32;
const NAME: &str = "sandbox-host";
/// PKCS #8 for an Ed25519 key, up to its 32 bytes (RFC 8410).
const KEY_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

#[derive(Clone)]
pub struct SharedSecret {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl SharedSecret {
    /// Derives both ends' TLS settings from the secret. The process must have installed its TLS provider.
    pub fn new(secret: &str) -> Self {
        Self::derive(secret).expect("any 32 bytes are an Ed25519 key")
    }

    fn derive(secret: &str) -> Result<Self, Box<dyn Error>> {
        let seed = digest(&SHA256, format!("{NAME} {secret}").as_bytes());
        let key = PrivatePkcs8KeyDer::from([KEY_PREFIX, seed.as_ref()].concat());
        let signed = rcgen::CertificateParams::new([NAME.to_owned()])?.self_signed(&rcgen::KeyPair::try_from(&key)?)?;
        let chain = vec![signed.der().clone()];
        let mut roots = RootCertStore::empty();
        roots.add(signed.der().clone())?;
        let ring = CryptoProvider::get_default().ok_or("no provider is installed")?.clone();
        let clients = WebPkiClientVerifier::builder_with_provider(Arc::new(roots.clone()), ring.clone()).build()?;
        let server = ServerConfig::builder_with_provider(ring.clone()).with_protocol_versions(&[&TLS13])?;
        let server =
            server.with_client_cert_verifier(clients).with_single_cert(chain.clone(), key.clone_key().into())?;
        let client = ClientConfig::builder_with_provider(ring).with_protocol_versions(&[&TLS13])?;
        let client = client.with_root_certificates(roots).with_client_auth_cert(chain, key.into())?;
        Ok(Self { connector: Arc::new(client).into(), acceptor: Arc::new(server).into() })
    }

    pub async fn connect<S: Duplex>(&self, stream: S) -> io::Result<impl Duplex + use<S>> {
        self.connector.connect(ServerName::try_from(NAME).map_err(io::Error::other)?, stream).await
    }

    pub async fn accept<S: Duplex>(&self, stream: S) -> io::Result<impl Duplex + use<S>> {
        self.acceptor.accept(stream).await
    }
}

pub(crate) fn bytes_of(socket: WebSocketStream<impl Duplex>) -> impl Duplex {
    let (sink, stream) = socket.split();
    let data = stream.try_filter(|message| ready(message.is_binary())).map_ok(Message::into_data);
    let sink = sink.sink_map_err(io::Error::other).with(|bytes: Bytes| ready(io::Result::Ok(Message::Binary(bytes))));
    tokio::io::join(StreamReader::new(data.map_err(io::Error::other)), SinkWriter::new(CopyToBytes::new(sink)))
}
