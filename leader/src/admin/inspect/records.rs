//! The checks and the leases of a server that keeps records.

use super::check::Check;
use super::clock;
use crate::admin::filter::Filter;
use crate::admin::leases::LeaseRecord;
use crate::admin::page::{Page, cursor, page_size, position};
use crate::error::{Error, ErrorKind};
use crate::lease::{HolderId, LeaseId};
use crate::scheduler::SHARDS;
use crate::store::LeaseStore;
use crate::store::records::{Change, Finding, Kind, Live, Path, RecordStore, Write};
use crate::store::sql::{LEASE_ORDER, Part, Position};

/// Fails only if there is no connection.
pub(super) async fn examine(store: &RecordStore) -> Result<Vec<Check>, Error> {
    let (version, findings) = store.table.call(|records| async move { records.examine().await }).await?;
    let grants = match probe(store).await {
        Ok(()) => Check::passed("grants", "this login can list, create, change and remove records"),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Check::failed("grants", error.to_string(), "Have that granted.")
        }
        Err(error) => Check::unfinished("grants", &error),
    };
    let clock = clock::examine(|| store.now()).await;
    let clock = clock.unwrap_or_else(|error| Check::unfinished("clock", &error));
    let check = |Finding { name, text, remedy }| match remedy {
        Some(remedy) => Check::warning(name, text, remedy),
        None => Check::passed(name, text),
    };
    Ok([Check::passed("connection", version), grants, clock]
        .into_iter()
        .chain(findings.into_iter().map(check))
        .collect())
}

/// Writes a record twice, in a namespace that no factory can have, and removes it with any that were left there.
async fn probe(store: &RecordStore) -> Result<(), Error> {
    let (table, id) = (&store.table, LeaseId::new("", "doctor", ""));
    let prefix = Path::group(Kind::Job, &id);
    table.page(&prefix, None).await?;
    for _ in 0..2 {
        let change = |_, _| (Change::put(HolderId::fresh().get()), ());
        table.update_one(Path::member(Kind::Job, &id, ""), change).await?;
    }
    let entries = table.page(&prefix, None).await?.entries.into_iter();
    table.write(entries.map(|(path, entry)| Write { path, version: entry.version, content: None }).collect()).await?;
    Ok(())
}

pub(super) async fn leases(store: &RecordStore, namespace: &str, filter: &Filter) -> Result<Page<LeaseRecord>, Error> {
    let limit = page_size(filter)? as usize;
    let after = match filter.after.as_deref().map(|after| position(after, LEASE_ORDER)).transpose()? {
        Some(Position(ref parts)) if let [Part::Text(name), Part::Text(key), Part::Number(slot)] = &parts[..] => {
            Some((name.clone(), key.clone(), *slot))
        }
        _ => None,
    };
    let search = filter.search.as_deref().unwrap_or_default().trim().to_ascii_lowercase();
    let is_wanted = |lease: &LeaseRecord| {
        filter.name.as_ref().map_or(lease.name != SHARDS, |name| *name == lease.name)
            && filter.key.as_ref().is_none_or(|key| *key == lease.key)
            && filter.node.as_ref().is_none_or(|node| *node == lease.node_id)
            && lease.key.to_ascii_lowercase().contains(&search)
            && Some((lease.name.clone(), lease.key.clone(), lease.slot.into())) > after
    };
    let live = store.leases.under(&Path::all(Kind::Lease, namespace)).await?;
    let mut wanted = live.into_iter().map(record).filter(is_wanted);
    let items: Vec<_> = wanted.by_ref().take(limit).collect();
    let place = |last: &LeaseRecord| {
        Position(vec![Part::Text(last.name.clone()), Part::Text(last.key.clone()), Part::Number(last.slot.into())])
    };
    let next = wanted.next().and(items.last()).map(|last| cursor(&place(last))).transpose()?;
    Ok(Page { items, next })
}

fn record(Live { id, holder, is_released, .. }: Live) -> LeaseRecord {
    LeaseRecord {
        name: id.name().to_owned(),
        key: id.key().to_owned(),
        slot: holder.slot(),
        node_id: holder.node_id().to_owned(),
        token: holder.token(),
        acquired_at: holder.acquired_at(),
        expires_at: holder.expires_at(),
        is_released,
        is_revoked: false,
    }
}
