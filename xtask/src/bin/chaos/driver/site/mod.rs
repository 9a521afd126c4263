//! The run's own store: what it holds, and the faults that strike it.

mod contract;
mod observer;
mod records;
mod scram;
mod sql;

use anyhow::Result;
use xtask::Target;

pub(super) use self::contract::Site;
use self::records::Records;
use self::sql::Sql;

pub(super) fn start(target: Target) -> Result<Box<dyn Site>> {
    Ok(match target.engine() {
        Some(engine) => Box::new(Records::start(engine)?),
        None => Box::new(Sql::start(target)?),
    })
}
