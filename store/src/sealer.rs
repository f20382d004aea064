//! Encryption at rest, under the server's secret.

use ring::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey},
    hmac,
};
use sha2::{Digest, Sha256};
use siesta_events::ProjectId;

use crate::random_bytes;

#[derive(Clone)]
pub struct Sealer {
    cipher: LessSafeKey,
    signer: hmac::Key,
}

impl Sealer {
    pub fn new(secret: &str) -> Self {
        let key = UnboundKey::new(&AES_256_GCM, &Sha256::digest(secret)).expect("SHA-256 is as long as an AES-256 key");
        Self { cipher: LessSafeKey::new(key), signer: hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()) }
    }

    /// A value that only a holder of the secret can make from `text`, and that says nothing of it. Each purpose has
    /// values of its own.
    pub fn derive(&self, purpose: &str, text: impl std::fmt::Display) -> String {
        hex::encode(self.derive_bytes(purpose, text))
    }

    /// The same, as its 32 bytes.
    pub fn derive_bytes(&self, purpose: &str, text: impl std::fmt::Display) -> Vec<u8> {
        hmac::sign(&self.signer, format!("{purpose}\0{text}").as_bytes()).as_ref().to_vec()
    }

    /// What is stored of a site's password. It cannot be guessed at without the secret.
    pub fn site_password_hash(&self, project: ProjectId, password: &str) -> String {
        self.derive("site password", format_args!("{project} {password}"))
    }

    /// The nonce, then the ciphertext. It opens only with the same `owner`, so it is useless in another's row.
    pub fn seal(&self, owner: impl AsRef<[u8]>, text: &str) -> Vec<u8> {
        let nonce = random_bytes::<NONCE_LEN>();
        let mut sealed = text.as_bytes().to_vec();
        (self.cipher.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::from(owner), &mut sealed))
            .expect("a request is far below AES-GCM's size limit");
        [&nonce[..], &sealed].concat()
    }

    pub fn open(&self, owner: impl AsRef<[u8]>, sealed: &[u8]) -> Option<String> {
        let (nonce, ciphertext) = sealed.split_first_chunk::<NONCE_LEN>()?;
        let mut buffer = ciphertext.to_vec();
        let plain =
            self.cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(owner), &mut buffer).ok()?;
        String::from_utf8(plain.to_vec()).ok()
    }
}
