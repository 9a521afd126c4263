//! Making and checking signatures.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use jiff::Timestamp;
use sha2::Sha256;

use super::{ID, SIGNATURE, TIMESTAMP};
use crate::error::Error;

/// Marks a signature as HMAC-SHA256.
const VERSION: &str = "v1,";

/// The secrets that a gateway shares with one executor: usually one, and two during a rotation.
///
/// A message is signed with each, and accepted if any signature matches any secret. `Debug` shows only their number.
#[derive(Clone)]
pub struct Secrets(Arc<[Secret]>);

struct Secret {
    mac: Hmac<Sha256>,
    #[cfg(feature = "http")]
    text: String,
}

impl Secrets {
    /// Reads secrets, each 24 to 64 random bytes in base64, with or without the prefix `whsec_`.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput) if there is none, or one has another form.
    pub fn new(secrets: impl IntoIterator<Item: AsRef<str>>) -> Result<Self, Error> {
        // The decoder's own error would quote a byte of the secret.
        let unfit =
            || Error::invalid("a signing secret is 24 to 64 bytes in base64; make one with `openssl rand -base64 32`");
        let parsed = secrets.into_iter().map(|text| Secret::parse(text.as_ref()).ok_or_else(unfit));
        let secrets: Arc<[_]> = parsed.collect::<Result<_, _>>()?;
        if secrets.is_empty() {
            Err(Error::invalid("at least one signing secret is needed"))
        } else {
            Ok(Self(secrets))
        }
    }

    /// The names and values of the three headers that go with `body`. Use it to test an executor.
    pub fn sign(&self, id: &str, sent_at: Timestamp, body: &[u8]) -> [(&'static str, String); 3] {
        let encode = |mac: Hmac<Sha256>| format!("{VERSION}{}", STANDARD.encode(mac.finalize().into_bytes()));
        let signatures: Vec<_> = self.macs(id, sent_at.as_second(), body).map(encode).collect();
        [(ID, id.to_owned()), (TIMESTAMP, sent_at.as_second().to_string()), (SIGNATURE, signatures.join(" "))]
    }

    /// Whether any of `signatures` was made with any secret. Each is compared in constant time.
    pub(super) fn signed(&self, id: &str, second: i64, body: &[u8], signatures: &str) -> bool {
        let decode = |signature: &str| STANDARD.decode(signature.strip_prefix(VERSION)?).ok();
        let tags: Vec<_> = signatures.split(' ').filter_map(decode).collect();
        self.macs(id, second, body).any(|mac| tags.iter().any(|tag| mac.clone().verify_slice(tag).is_ok()))
    }

    /// Each secret as it would show in a text.
    #[cfg(feature = "http")]
    pub(crate) fn texts(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|secret| secret.text.trim_end_matches('='))
    }

    fn macs(&self, id: &str, second: i64, body: &[u8]) -> impl Iterator<Item = Hmac<Sha256>> {
        let prefix = format!("{id}.{second}.");
        self.0.iter().map(move |secret| secret.mac.clone().chain_update(&prefix).chain_update(body))
    }
}

impl Secret {
    fn parse(text: &str) -> Option<Self> {
        // A secret that was read from a file often ends in a newline.
        let text = text.trim();
        let text = text.strip_prefix("whsec_").unwrap_or(text);
        let key = STANDARD.decode(text).ok().filter(|key| (24..=64).contains(&key.len()))?;
        Some(Self {
            mac: Hmac::new_from_slice(&key).ok()?,
            #[cfg(feature = "http")]
            text: text.to_owned(),
        })
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").field("len", &self.0.len()).finish()
    }
}
