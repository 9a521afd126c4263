//! Databases that releases have written, which every later release must migrate, read and carry on from.
//!
//! `schema-N/` has a dump for each dialect. CONTRIBUTING.md tells how to add one; none changes once it is released.

mod dump;
mod read;
mod values;
mod write;

use leader::store::sql::Schema;
use xtask::Backend;
use xtask::kit::Database;

use self::dump::{Dump, dialect};

xtask::on_every_database!(released_databases_are_migrated_read_and_resumed, this_release_writes_every_table);

const FIRST_RELEASED: u32 = 3;

fn released(backend: Backend) -> impl Iterator<Item = (u32, Dump)> {
    (FIRST_RELEASED..=Schema::VERSION).map(move |version| {
        let dump = Dump::pinned(backend, version);
        (version, dump.unwrap_or_else(|| panic!("schema {version} is not pinned for {backend}: see CONTRIBUTING.md")))
    })
}

#[test]
fn released_migrations_never_change() {
    for backend in [Backend::Postgres, Backend::MySql, Backend::Sqlite] {
        let script = |after| Schema::new().script_after(dialect(backend), after).unwrap();
        for (version, dump) in released(backend) {
            let (whole, later) = (script(0), script(version));
            let (now, then) = (whole.strip_suffix(&later).unwrap().trim_end(), dump.script().trim_end());
            let difference = now.lines().zip(then.lines()).find(|(now, then)| now != then);
            assert!(
                now == then,
                "a migration of {backend} up to {version} has changed; add a new one: {difference:#?}"
            );
        }
    }
}

async fn released_databases_are_migrated_read_and_resumed(db: Database) {
    for (_, dump) in released(db.backend()) {
        read::beside_its_writers(&dump, db.backend()).await;
        read::after_its_writers(&dump, db.backend()).await;
    }
}

/// Runs every time, so that the writer is in working order when the next schema needs it.
async fn this_release_writes_every_table(db: Database) {
    let dump = write::write(&db).await;
    read::beside_its_writers(&dump, db.backend()).await;
    if std::env::var_os("LEADER_PIN").is_some_and(|mode| mode == "overwrite") {
        dump.pin(db.backend());
    }
}
