//! Password hashes and random tokens.

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

use crate::error::{Error, ErrorKind};

pub(super) const MAX_BYTES: usize = 1_024;
const MIN_CHARACTERS: usize = 12;

/// Each hash takes 19 MiB and a core, which sign-ins must not be able to take from the application.
static HASHERS: Semaphore = Semaphore::const_new(2);

pub(super) fn check(password: &str) -> Result<(), Error> {
    if password.chars().count() < MIN_CHARACTERS || password.len() > MAX_BYTES {
        return Err(Error::invalid("a password must have at least 12 characters, and at most 1,024 bytes"));
    }
    Ok(())
}

/// Argon2id at its recommended cost, as a PHC string.
pub(super) async fn hash(password: String) -> Result<String, Error> {
    check(&password)?;
    slowly(move || Argon2::default().hash_password(password.as_bytes()).ok().map(|hash| hash.to_string()))
        .await?
        .ok_or_else(failed)
}

/// With no hash it does the same work, so that the time taken doesn't tell which users exist.
pub(super) async fn verify(password: String, hash: Option<String>) -> Result<bool, Error> {
    slowly(move || {
        let Some(hash) = hash else {
            std::hint::black_box(Argon2::default().hash_password(password.as_bytes()).is_ok());
            return false;
        };
        Argon2::default().verify_password(password.as_bytes(), hash.as_str()).is_ok()
    })
    .await
}

async fn slowly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, Error> {
    let _turn = HASHERS.acquire().await;
    tokio::task::spawn_blocking(work).await.map_err(|_| failed())
}

/// 256 bits from the operating system.
pub(super) fn token() -> Result<String, Error> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|_| failed())?;
    Ok(hex::encode(bytes))
}

/// A value that follows from a token, differs for each `purpose`, and doesn't give the token away.
pub(super) fn derive(purpose: &str, token: &str) -> String {
    hex::encode(digest(purpose, token))
}

pub(super) fn digest(purpose: &str, text: &str) -> [u8; 32] {
    Sha256::new().chain_update(purpose).chain_update([0]).chain_update(text).finalize().into()
}

fn failed() -> Error {
    Error::new(ErrorKind::Backend, "the system could not supply random numbers, or a thread to hash a password")
}
