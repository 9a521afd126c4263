use anyhow::Result;

use crate::driver::network::Network;
use crate::driver::plan::Fault;
use crate::replica::Setup;

pub(in crate::driver) trait Site: Send {
    /// Gives a node its way to the store, which on SQLite is no network.
    fn connect(&self, node: usize) -> Result<(Setup, Option<Network>)>;

    /// The direct way to an SQL database.
    fn sql_url(&self) -> Option<String> {
        None
    }

    /// Applies a fault and lifts it.
    fn suffer(&mut self, fault: &Fault) -> Result<()>;

    /// Waits until every member of a cluster is back after that.
    fn recover(&mut self) -> Result<()>;

    /// The journal's lines on what the store is, what befell it, and what it holds.
    fn dump(&self) -> Result<Vec<String>>;
}
