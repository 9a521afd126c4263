use std::fmt::Debug;

use super::process::Process;
use super::relay::Network;

/// What differs between clusters.
pub(super) trait Members: Debug + Send + Sync {
    fn count(&self) -> usize;
    fn url(&self) -> String;
    fn member_url(&self, member: usize) -> String;
    fn processes(&mut self, member: usize) -> Vec<&mut Process>;
    fn network(&self) -> &Network;
    /// The leader that most agree on now.
    fn leader(&self) -> anyhow::Result<usize>;
    /// Asks for another member to lead.
    fn depose(&self, leader: usize) -> anyhow::Result<()>;
    /// Passes if every member serves and follows one leader.
    fn check_health(&self) -> anyhow::Result<()>;

    fn sentinels(&mut self) -> &mut [Process] {
        &mut []
    }
}

/// What two of three voters say. The third is asked only if need be.
pub(super) fn majority<T: PartialEq>(votes: impl Iterator<Item = anyhow::Result<T>>) -> anyhow::Result<T> {
    let mut seen = Vec::new();
    for vote in votes.flatten() {
        if seen.contains(&vote) {
            return Ok(vote);
        }
        seen.push(vote);
    }
    anyhow::bail!("no majority names a leader")
}
