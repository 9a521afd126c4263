//! Deciding whether a request is a gateway's.

use std::fmt;
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;

use super::{Delivery, ID, SIGNATURE, Secrets, TIMESTAMP};

/// Checks the signature and the age of a request, and reads its [`Delivery`]: see the [module](super).
///
/// It keeps no state, so a request that is sent again within the tolerance passes again. Tell repeats by their
/// [`id`](Delivery::id).
#[derive(Clone, Debug)]
#[must_use]
pub struct Verifier {
    secrets: Secrets,
    tolerance: Duration,
}

impl Verifier {
    /// Accepts what is signed with any of `secrets`.
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, tolerance: Duration::from_secs(300) }
    }

    /// How far a request's timestamp may be from this machine's clock, either way. The default is 5 minutes.
    pub fn tolerance(self, tolerance: Duration) -> Self {
        Self { tolerance, ..self }
    }

    /// Verifies a request. `header` looks up a header by its name in lower case, and `body` is the bytes as received.
    ///
    /// # Errors
    ///
    /// The first [`Rejection`] that applies. The body is parsed only once it is known to be authentic.
    pub fn verify<'a, T: DeserializeOwned>(
        &self,
        header: impl Fn(&'static str) -> Option<&'a str>,
        body: &[u8],
    ) -> Result<Delivery<T>, Rejection> {
        let required = |name| header(name).ok_or(Rejection::Header { name });
        let (id, signatures) = (required(ID)?, required(SIGNATURE)?);
        let second = required(TIMESTAMP)?.parse().map_err(|_| Rejection::Header { name: TIMESTAMP })?;
        if !self.secrets.signed(id, second, body, signatures) {
            return Err(Rejection::Signature);
        }
        if Timestamp::now().as_second().abs_diff(second) > self.tolerance.as_secs() {
            return Err(Rejection::Age);
        }
        match Delivery::decode(body) {
            Ok(delivery) if delivery.id == id => Ok(delivery),
            Ok(_) => Err(Rejection::Body { reason: format!("its id differs from the `{ID}` header") }),
            Err(reason) => Err(Rejection::Body { reason }),
        }
    }
}

/// Why a [`Verifier`] refused a request. The message is fit to send back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Rejection {
    /// A header is missing or not valid.
    #[non_exhaustive]
    Header {
        /// Which one.
        name: &'static str,
    },
    /// No signature matches.
    Signature,
    /// It is authentic, but its timestamp is outside the [tolerance](Verifier::tolerance).
    Age,
    /// It is authentic, but not a delivery with the expected payload.
    #[non_exhaustive]
    Body {
        /// Why not, without quoting it.
        reason: String,
    },
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header { name } => write!(f, "the `{name}` header is missing or not valid"),
            Self::Signature => f.write_str("no signature matches; check that both sides have the same secret"),
            Self::Age => f.write_str("the timestamp is too far from now; check the clocks of both sides"),
            Self::Body { reason } => write!(f, "the body is not the expected delivery: {reason}"),
        }
    }
}

impl std::error::Error for Rejection {}
