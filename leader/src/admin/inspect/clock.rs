//! How far the store's clock is from this machine's.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::check::Check;
use crate::error::Error;

pub(super) async fn examine<F: Future<Output = Result<Timestamp, Error>>>(
    time: impl Fn() -> F,
) -> Result<Check, Error> {
    // The quickest of a few round trips bounds the error best.
    let mut best = (SignedDuration::MAX, SignedDuration::ZERO);
    for _ in 0..3 {
        let sent = Timestamp::now();
        let theirs = time().await?;
        let doubt = Timestamp::now().duration_since(sent).abs() / 2;
        best = best.min((doubt, theirs.duration_since(sent) - doubt));
    }
    let (doubt, offset) = best;
    let finding = format!(
        "the database is {} ms {} this machine, give or take {} ms",
        offset.abs().as_millis(),
        if offset.is_negative() { "behind" } else { "ahead of" },
        doubt.as_millis() + 1,
    );
    if offset.unsigned_abs() <= doubt.unsigned_abs() + Duration::from_secs(1) {
        return Ok(Check::passed("clock", finding));
    }
    let remedy = "Only the database's clock decides. If that is the wrong one, jobs fire at the wrong time: \
                      correct it gradually, since a jump forwards can end leases that are in use.";
    Ok(Check::warning("clock", finding, remedy))
}
