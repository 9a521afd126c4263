//! How many shards each member should hold.

use crate::store::Candidate;

/// The metadata entry with a member's tier.
pub(super) const TIER: &str = "tier";

/// The share of `member`. The odd shards go to the most senior, so a join only lowers quotas and a leave only raises
/// them, and no shard moves between two members that stay.
pub(super) fn quota(shards: u32, members: &[Candidate], member: &str) -> usize {
    let tier = |candidate: &Candidate| candidate.metadata.get(TIER).and_then(|tier| tier.parse::<u8>().ok());
    let Some(lowest) = members.iter().filter_map(tier).min() else { return 0 };
    let mut active: Vec<_> = members.iter().filter(|candidate| tier(candidate) == Some(lowest)).collect();
    active.sort_by_key(|candidate| (candidate.registered_at, &candidate.node_id));
    let (shards, rank) = (shards as usize, active.iter().position(|candidate| candidate.node_id == member));
    rank.map_or(0, |rank| shards / active.len() + usize::from(rank < shards % active.len()))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;

    fn member(since: i64, tier: Option<u8>) -> Candidate {
        let metadata = tier.map(|tier| (TIER.to_owned(), tier.to_string())).into_iter().collect();
        Candidate { metadata, ..Candidate::new(since.to_string(), Timestamp::constant(since, 0)) }
    }

    fn quotas(shards: u32, members: &[Candidate]) -> Vec<usize> {
        members.iter().map(|member| quota(shards, members, &member.node_id)).collect()
    }

    #[test]
    fn the_split_is_even_and_moves_only_the_share_of_who_comes_or_goes() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let shards = random.u32(1..=100);
            let mut members: Vec<_> = (0..random.i64(2..=40)).map(|since| member(since, Some(0))).collect();
            let mut before = quotas(shards, &members);
            assert_eq!(before.iter().sum::<usize>(), shards as usize);
            assert!(before.iter().max().unwrap() - before.iter().min().unwrap() <= 1);

            let leaver = random.usize(..members.len());
            members.remove(leaver);
            before.remove(leaver);
            assert!(quotas(shards, &members).iter().zip(&before).all(|(after, before)| after >= before));
        }
    }

    #[test]
    fn a_standby_gets_shards_only_while_no_other_can() {
        let members = [member(0, None), member(1, Some(1)), member(2, Some(0))];
        assert_eq!(quotas(32, &members), [0, 0, 32]);
        assert_eq!(quotas(32, &members[..2]), [0, 32]);
        assert_eq!(quotas(32, &members[..1]), [0]);
    }
}
