//! Adding, trying and removing the places at which a user is told of things.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use siesta_events::{ChannelId, ChannelKind};
use siesta_sandbox::Host;
use siesta_store::{Rate, Sealer, Store, StoreError, Target, User};
use url::Url;
use uuid::Uuid;
use web_push_native::p256::{PublicKey, ecdsa::SigningKey};

use crate::{
    CommandError, Result,
    outside::{AddressError, AddressRule, remedy},
};

const MAX_CHANNELS: usize = 20;
const MAX_URL_BYTES: usize = 2000;
const TESTS: Rate = Rate { count: 20, within: Duration::from_secs(3600) };

#[derive(Clone)]
pub struct Channels {
    pub store: Store,
    pub sealer: Sealer,
    pub allowed_hosts: Vec<Host>,
    /// Whether the operator has named a mail server.
    pub sends_mail: bool,
}

pub struct NewChannel {
    pub kind: ChannelKind,
    pub address: Option<String>,
    /// A push subscription's `p256dh` and `auth`.
    pub keys: Option<(String, String)>,
}

impl Channels {
    /// Returns the channel and, for a webhook, what its requests are signed with. The same address gives the same
    /// channel, with a new secret.
    pub async fn add(&self, user: &User, new: NewChannel) -> Result<(ChannelId, Option<String>)> {
        let given = new.address.as_deref().map(str::trim).filter(|address| !address.is_empty());
        let (address, label) = match new.kind {
            ChannelKind::Mail => self.mailbox(user, given).map(|address| (address.clone(), address))?,
            ChannelKind::Push | ChannelKind::Webhook => self.url(user, given).await?,
        };
        let identity = self.sealer.derive("channel", format_args!("{} {:?} {address}", user.id, new.kind));
        let id = ChannelId(Uuid::new_v5(&user.id.0, identity.as_bytes()));
        let target = match new.kind {
            ChannelKind::Mail => Target::Mail { address },
            ChannelKind::Push => {
                let (p256dh, auth) =
                    new.keys.filter(|(p256dh, auth)| push_keys(p256dh, auth).is_some()).ok_or_else(|| {
                        invalid("A push channel needs the `keys` of the browser's subscription: `p256dh` and `auth`.")
                    })?;
                Target::Push { url: address, p256dh, auth }
            }
            ChannelKind::Webhook => {
                let key = BASE64_STANDARD.encode(self.sealer.derive_bytes("webhook", Uuid::new_v4()));
                Target::Webhook { url: address, secret: format!("whsec_{key}") }
            }
        };
        let present = self.store.channels(user.id).await?;
        if present.len() >= MAX_CHANNELS && present.iter().all(|channel| channel.id != id) {
            return Err(invalid(format!("An account has at most {MAX_CHANNELS} channels. Remove one first.")));
        }
        self.store.save_channel(&self.sealer, user, id, &label, &target).await?;
        Ok((id, if let Target::Webhook { secret, .. } = target { Some(secret) } else { None }))
    }

    pub async fn remove(&self, user: &User, id: ChannelId) -> Result<()> {
        self.store.remove_channel(user.id, id).await.map_err(no_such_channel)
    }

    /// A worker sends it, as it would any other.
    pub async fn test(&self, user: &User, id: ChannelId) -> Result<()> {
        if let Some(wait) = self.store.attempt(&format!("test channels {}", user.id), TESTS).await? {
            return Err(CommandError::RateLimited { what: "tests this hour", wait });
        }
        let text = "This is a test. Siesta will tell you here when work ends or needs you.";
        self.store.add_test_delivery(user.id, id, text).await.map_err(no_such_channel)
    }

    pub fn rule(&self, by_operator: bool) -> AddressRule {
        AddressRule { allowed_hosts: self.allowed_hosts.clone(), by_operator }
    }

    /// The key with which this server names itself to push services. Every process derives the same one.
    pub fn push_key(&self) -> SigningKey {
        let key = |number: u32| SigningKey::from_slice(&self.sealer.derive_bytes("push key", number)).ok();
        (0..).find_map(key).expect("nearly any 32 bytes are a key")
    }

    pub fn public_push_key(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.push_key().verifying_key().to_encoded_point(false))
    }

    /// Anyone else could otherwise have the operator's server write to strangers.
    fn mailbox(&self, user: &User, given: Option<&str>) -> Result<String> {
        if !self.sends_mail {
            return Err(invalid("The operator has set up no mail server (SIESTA_SMTP_URL)."));
        }
        let address = given.map(str::to_lowercase).or(user.email.clone());
        let address = address.ok_or_else(|| invalid("This account has no email, so name an address."))?;
        if !user.operator && Some(&address) != user.email.as_ref() {
            return Err(invalid("Mail goes only to your account's own email."));
        }
        address.parse::<lettre::Address>().map_err(|_| invalid("That is not an email address."))?;
        Ok(address)
    }

    /// Returns the URL and its host. A name that does not resolve yet is let through, as each delivery asks again.
    async fn url(&self, user: &User, given: Option<&str>) -> Result<(String, String)> {
        let url = given.filter(|url| url.len() <= MAX_URL_BYTES).and_then(|url| Url::parse(url).ok());
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            invalid(format!("The address must begin with https:// or http://, and hold at most {MAX_URL_BYTES} bytes."))
        })?;
        if let Err(error @ AddressError::Forbidden(_)) = self.rule(user.operator).resolve(&url).await {
            return Err(CommandError::ForbiddenAddress { error: error.to_string(), remedy: remedy(user.operator) });
        }
        Ok((url.to_string(), url.host_str().unwrap_or_default().into()))
    }
}

/// A subscription's keys, if they are well formed.
pub fn push_keys(p256dh: &str, auth: &str) -> Option<(PublicKey, [u8; 16])> {
    let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok();
    Some((PublicKey::from_sec1_bytes(&decode(p256dh)?).ok()?, decode(auth)?.try_into().ok()?))
}

fn invalid(why: impl Into<String>) -> CommandError {
    CommandError::InvalidChannel(why.into())
}

fn no_such_channel(error: StoreError) -> CommandError {
    match error {
        StoreError::NotFound => CommandError::NotFound("channel"),
        other => other.into(),
    }
}
