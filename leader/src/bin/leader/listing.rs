//! The commands that list records.

use leader::admin::internal::Inspector;
use leader::admin::{Admin, Filter, Page};
use leader::event::Sample;
use serde::Serialize;
use serde_json::json;

use crate::args::{ExecutionFilter, Globals, Listing, Paging};
use crate::detail;
use crate::output::{Failure, Report};
use crate::table::{Row, table};

pub(crate) async fn list(listing: Listing, globals: &Globals) -> Result<Report, Failure> {
    let inspector = globals.inspector()?;
    let listing = match listing {
        Listing::Leases { which, node, paging } if !inspector.is_sql() => {
            let read =
                async |inspector: &Inspector, filter: &Filter| inspector.leases(&globals.namespace, filter).await;
            return pages(&inspector, read, which.filter(None, node), &paging, globals).await;
        }
        listing => listing,
    };
    let admin = &globals.admin().await?;
    let zone = &globals.tz;
    match listing {
        Listing::Jobs { which, state, paging } => {
            pages(admin, Admin::jobs, which.filter(state, None), &paging, globals).await
        }
        Listing::Executions(ExecutionFilter { executions, paging }) => {
            pages(admin, Admin::executions, executions.filter(zone)?, &paging, globals).await
        }
        Listing::Outbox(ExecutionFilter { executions, paging }) => {
            pages(admin, Admin::outbox, executions.filter(zone)?, &paging, globals).await
        }
        Listing::Leases { which, node, paging } => {
            pages(admin, Admin::leases, which.filter(None, node), &paging, globals).await
        }
        Listing::History { which, state, node, period, paging } => {
            pages(admin, Admin::history, period.narrow(which.filter(state, node), zone)?, &paging, globals).await
        }
        Listing::Audit { by, action, target, period, paging } => {
            let mut filter = period.narrow(Filter::new(), zone)?;
            (filter.name, filter.action, filter.search) = (by, action, target);
            pages(admin, Admin::audit, filter, &paging, globals).await
        }
        Listing::Nodes => nodes(admin, globals).await,
        Listing::Job(job) => detail::job(admin, &job, zone).await,
        Listing::Execution { id } => detail::execution(admin, id, zone).await,
        Listing::Missing(job) => detail::missing(admin, &job, zone).await,
    }
}

pub(crate) async fn users(paging: &Paging, globals: &Globals) -> Result<Report, Failure> {
    pages(&globals.admin().await?, Admin::users, Filter::new(), paging, globals).await
}

pub(crate) async fn shards(globals: &Globals) -> Result<Report, Failure> {
    let shards = globals.admin().await?.shards().await?;
    let owned = shards.iter().filter(|shard| shard.node_id.is_some()).count();
    let mut report = report(&shards, None, globals);
    let footnote = report.footnote.get_or_insert_with(|| format!("{} shards, {owned} with an owner.", shards.len()));
    if shards.iter().map(|shard| shard.jobs).sum::<u64>() >= Sample::MAX_COUNT.into() {
        *footnote = format!("{footnote} Only the first {} jobs were counted.", Sample::MAX_COUNT);
    }
    Ok(report)
}

async fn nodes(admin: &Admin, globals: &Globals) -> Result<Report, Failure> {
    let mut report = report(&admin.nodes().await?, None, globals);
    let stopped = admin.stopped_drains().await?;
    if !stopped.is_empty() {
        report.footnote = Some(format!("Stopped, and still drained until `leader undrain`: {stopped:?}"));
    }
    report.json["stopped_drains"] = json!(stopped);
    Ok(report)
}

async fn pages<S, R: Row<N> + Serialize, const N: usize>(
    source: &S,
    read: impl AsyncFn(&S, &Filter) -> Result<Page<R>, leader::Error>,
    mut filter: Filter,
    paging: &Paging,
    globals: &Globals,
) -> Result<Report, Failure> {
    filter.after.clone_from(&paging.after);
    let (records, next) = search(source, read, filter.clone(), (!paging.all).then_some(paging.limit)).await?;
    let mut report = report(&records, next.as_deref(), globals);
    if records.is_empty() && filter.is_narrowed() {
        let hint = if filter.key.is_some() { " --key must be exact; --search finds part of one." } else { "" };
        report.footnote = Some(format!("None in the namespace {:?} match the filter.{hint}", globals.namespace));
    }
    Ok(report)
}

/// Up to `limit` records, and where to go on. A page may be short before the end, so this may read several.
async fn search<S, R>(
    source: &S,
    read: impl AsyncFn(&S, &Filter) -> Result<Page<R>, leader::Error>,
    mut filter: Filter,
    limit: Option<u32>,
) -> Result<(Vec<R>, Option<String>), Failure> {
    let mut records = Vec::new();
    let lacking = |records: &[R]| limit.map_or(1_000, |limit| limit - u32::try_from(records.len()).unwrap_or(limit));
    loop {
        filter.limit = Some(lacking(&records));
        let page = read(source, &filter).await?;
        records.extend(page.items);
        filter.after = page.next;
        if filter.after.is_none() || lacking(&records) == 0 {
            return Ok((records, filter.after));
        }
    }
}

fn report<R: Row<N> + Serialize, const N: usize>(records: &[R], next: Option<&str>, globals: &Globals) -> Report {
    let mut report = Report::new(table(records, &globals.tz), &json!({ "items": records, "next": next }));
    report.footnote = match next {
        Some(next) => Some(format!("There are more. Add --all, or --after {next}")),
        None => records.is_empty().then(|| format!("There are none in the namespace {:?}.", globals.namespace)),
    };
    report
}
