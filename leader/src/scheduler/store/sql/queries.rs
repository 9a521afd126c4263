//! The statements that a node runs as it works. `NAME.sql` serves each dialect that has no file of its own.
//!
//! PostgreSQL fires, takes and finishes through functions, which keep their plans even behind a pooler. They are in
//! its migrations.

use crate::store::sql::Query;

macro_rules! query {
    ($name:literal $(, $dialect:ident)*) => {
        Query::new(include_str!(concat!("queries/", $name, ".sql")))
            $(.$dialect(include_str!(concat!("queries/", $name, ".", stringify!($dialect), ".sql"))))*
    };
}

pub(super) const LIVE_HANDLERS: Query = query!("live_handlers");
pub(super) const NEXT_JOBS: Query = query!("next_jobs", mysql);
pub(super) const DUE: Query = query!("due");
pub(super) const IN_THE_WAY: Query = query!("in_the_way");
pub(super) const FIRE: Query = query!("fire", postgres, mysql);
/// PostgreSQL's `take` does this itself, and SQLite fires nothing as claimed.
pub(super) const UNCLAIM: Query = Query::new("").mysql(include_str!("queries/unclaim.mysql.sql"));
pub(super) const NEXT_OFFERS: Query = query!("next_offers", mysql);
pub(super) const OFFERS: Query = query!("offers", postgres, mysql);
pub(super) const TAKE: Query = query!("take", postgres, mysql);
pub(super) const EXTRAS: Query = query!("extras");
pub(super) const STANDINGS: Query = query!("standings");
pub(super) const CHECKPOINT: Query = query!("checkpoint", mysql);
pub(super) const FINISH: Query = query!("finish", postgres, mysql);
pub(super) const COMPLETE: Query = query!("complete", postgres);
pub(super) const PARK: Query = query!("park", postgres, mysql);
pub(super) const PARKED: Query = query!("parked");
pub(super) const PARKED_HEADS: Query = query!("parked_heads", postgres, mysql);
pub(super) const LOOKUP: Query = query!("lookup");
pub(super) const ENQUEUE: Query = query!("enqueue", mysql);
