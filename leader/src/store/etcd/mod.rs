//! Records as keys of etcd, through its JSON gateway, whose replies also tell the time.
//!
//! Its own leases are not used. They last whole seconds, start anew under each new leader, and before 3.4.38 a leader
//! that had stalled could end them early.

mod gateway;
mod history;
mod records;
mod wire;

pub(super) use self::records::Etcd;
