//! Makes PostgreSQL's logins cheap.
//!
//! By default a client hashes its password 4,096 times. On a busy machine, an unoptimised replica that has lost its
//! connections would spend whole leases on that. Before version 16, only a ready-made verifier can ask for fewer.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};

const SALT: &[u8] = b"leader chaos";

/// What to give `ALTER USER .. PASSWORD` for an ASCII password that is hashed once.
pub(super) fn verifier(password: &str) -> Result<String> {
    let salted = hmac(password.as_bytes(), &[SALT, &1_u32.to_be_bytes()[..]].concat())?;
    let (stored_key, server_key) = (Sha256::digest(hmac(&salted, b"Client Key")?), hmac(&salted, b"Server Key")?);
    let [salt, stored_key, server_key] =
        [SALT, &stored_key[..], &server_key[..]].map(|bytes| BASE64_STANDARD.encode(bytes));
    Ok(format!("SCRAM-SHA-256$1:{salt}${stored_key}:{server_key}"))
}

fn hmac(key: &[u8], message: &[u8]) -> Result<Vec<u8>> {
    Ok(Hmac::<Sha256>::new_from_slice(key)?.chain_update(message).finalize().into_bytes().to_vec())
}
