//! Names, passwords and ports that differ between threads, processes and runs.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Range;

/// Below the kernel's ephemeral ports, so that no outgoing connection takes ours while its server is down.
const PORTS: Range<u16> = 12_000..32_000;

/// Sixteen hexadecimal digits, which need no quoting in SQL or a URL.
pub(crate) fn word() -> String {
    format!("{:016x}", number())
}

/// Listens on a free loopback port.
pub(crate) fn listener() -> io::Result<TcpListener> {
    (0..100)
        .find_map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, any_port())).ok())
        .ok_or_else(|| io::Error::other("found no free port on loopback"))
}

/// A loopback port that is free now.
pub(crate) fn port() -> io::Result<u16> {
    Ok(listener()?.local_addr()?.port())
}

fn any_port() -> u16 {
    let [low, high, ..] = number().to_le_bytes();
    PORTS.start + u16::from_le_bytes([low, high]) % (PORTS.end - PORTS.start)
}

fn number() -> u64 {
    // The operating system seeds the keys, and each `RandomState` gets different ones.
    RandomState::new().hash_one(())
}
