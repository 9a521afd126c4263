//! Signed deliveries to remote executors, in the [Standard Webhooks] convention.
//!
//! A gateway signs with its [`Secrets`], and an executor checks with a [`Verifier`]. This module needs the feature
//! `webhook`, but no database, no HTTP client and no particular web framework.
//!
//! ```
//! use leader::Timestamp;
//! use leader::webhook::{Delivery, Secrets, Verifier};
//!
//! let secrets = Secrets::new(["whsec_YW4gZXhhbXBsZSwgbm90IGEgcmVhbCBzZWNyZXQ="])?;
//! let body = br#"{"type": "leader.execution", "timestamp": "2026-12-01T02:00:00Z", "data": {
//!     "id": "e1", "namespace": "shop", "name": "render", "key": "", "attempt": 1, "token": 7, "payload": [4, 2]}}"#;
//! let headers = secrets.sign("e1", Timestamp::now(), body);
//!
//! let header = |wanted| headers.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.as_str());
//! let delivery: Delivery<Vec<u8>> = Verifier::new(secrets).verify(header, body)?;
//! assert_eq!((delivery.token, delivery.payload), (7, vec![4, 2]));
//! # Ok::<(), anyhow::Error>(())
//! ```
//!
//! [Standard Webhooks]: https://www.standardwebhooks.com

mod delivery;
mod secrets;
mod verifier;

pub use self::delivery::Delivery;
pub use self::secrets::Secrets;
pub use self::verifier::{Rejection, Verifier};

const ID: &str = "webhook-id";
const TIMESTAMP: &str = "webhook-timestamp";
const SIGNATURE: &str = "webhook-signature";
