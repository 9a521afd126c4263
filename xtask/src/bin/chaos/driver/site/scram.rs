//! Makes PostgreSQL's logins cheap.
//!
//! By default a client hashes its password 4,096 times. On a busy machine, an unoptimised replica that has lost its
//! connections would spend whole leases on that. Before version 16, only a ready-made verifier can ask for fewer.

use xtask::kit::Session;

const SALT: &[u8] = b"leader chaos";

/// Stores the current user's password again, hashed once. It must be at most 64 bytes of ASCII.
pub(super) async fn hash_once(session: &mut Session, password: &str) {
    let salted = hmac(session, password.as_bytes(), &[SALT, &1_u32.to_be_bytes()[..]].concat()).await;
    let client_key = hmac(session, &salted, b"Client Key").await;
    let (stored_key, server_key) = (sha256(session, &client_key).await, hmac(session, &salted, b"Server Key").await);
    let [salt, stored_key, server_key] =
        [SALT, &stored_key[..], &server_key[..]].map(|bytes| format!("encode({}, 'base64')", literal(bytes)));
    let query = format!("SELECT format('SCRAM-SHA-256$1:%s$%s:%s', {salt}, {stored_key}, {server_key})");
    let verifier = session.texts(&query).await.concat();
    session.execute(&format!("ALTER USER CURRENT_USER PASSWORD '{verifier}'")).await;
}

async fn hmac(session: &mut Session, key: &[u8], message: &[u8]) -> Vec<u8> {
    let mut digest = message.to_vec();
    for pad in [0x36_u8, 0x5c] {
        let block = (0..64).map(|index: usize| key.get(index).copied().unwrap_or(0) ^ pad);
        digest = sha256(session, &block.chain(digest).collect::<Vec<_>>()).await;
    }
    digest
}

async fn sha256(session: &mut Session, bytes: &[u8]) -> Vec<u8> {
    let query = format!("SELECT get_byte(sha256({}), n) FROM generate_series(0, 31) n ORDER BY n", literal(bytes));
    session.ints(&query).await.into_iter().map(|byte| byte.to_le_bytes()[0]).collect()
}

fn literal(bytes: &[u8]) -> String {
    let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    format!("decode('{}', 'hex')", digits.concat())
}
