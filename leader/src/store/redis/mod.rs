//! Records on Redis or Valkey, which can lose writes that they have confirmed.
//!
//! Three rules keep a lost lease from having two holders:
//!
//! 1. A holder stops once the server has confirmed nothing to it for `max_silence`.
//! 2. A server that has restarted, been promoted or been emptied grants nothing for that long.
//! 3. A write counts only if the server is still the primary afterwards, as its replicas or its sentinels attest. So
//!    one that has been replaced unawares confirms nothing.

mod codes;
mod facts;
mod link;
mod pool;
mod records;
mod sentinels;
mod server;

pub(super) use self::link::Link;
pub(super) use self::records::Redis;
