//! One screen that says whether anything is wrong.

use jiff::Timestamp;
use leader::admin::internal::{Concern, ConcernKind};
use leader::event::{HandlerSample, Sample};
use serde_json::json;

use crate::args::Globals;
use crate::output::{Failure, Report};
use crate::table::{align, optional, span, time};

/// With `check`, it fails if anything needs attention.
pub(crate) async fn status(check: bool, globals: &Globals) -> Result<Report, Failure> {
    let admin = globals.admin().await?;
    let sample = admin.sample().await?;
    let nodes = admin.nodes().await?;
    let drained = nodes.iter().filter(|node| node.is_drained).count();
    let concerns = sample.concerns();
    let sentences: Vec<_> = concerns.iter().map(|concern| format!("{concern} {}", advice(concern, &sample))).collect();

    let summary = [
        ("Namespace", globals.namespace.clone()),
        ("Database time", time(sample.at, &globals.tz)),
        ("Nodes", format!("{} live, {drained} drained", nodes.len())),
        ("Shards", format!("{}, {} with an owner", sample.shards, sample.owned_shards)),
    ];
    let mut lines = align(summary.map(|(label, value)| [label.to_owned(), value]));
    if !sample.handlers.is_empty() {
        let headings =
            ["HANDLER", "JOBS", "BEHIND", "NEXT TICK", "LAST SUCCESS", "RUNNING", "WAITING", "DEAD"].map(str::to_owned);
        let rows = sample.handlers.iter().map(|handler| cells(handler, sample.at));
        lines.push(String::new());
        lines.extend(align([headings].into_iter().chain(rows)));
    }
    lines.push(String::new());
    lines.extend(sentences.iter().map(|sentence| format!("! {sentence}")));
    lines.extend(concerns.is_empty().then(|| "Nothing needs attention.".to_owned()));

    let mut data = json!(sample);
    data["namespace"] = json!(globals.namespace);
    data["concerns"] = json!(concerns);
    let mut report = Report::new(lines, &data);
    report.has_failed = check && !concerns.is_empty();
    Ok(report)
}

fn cells(handler: &HandlerSample, now: Timestamp) -> [String; 8] {
    let relative = |time: Timestamp| {
        let distance = span(time.duration_since(now).unsigned_abs());
        if time > now { format!("in {distance}") } else { format!("{distance} ago") }
    };
    let count =
        |count, oldest| if count == 0 { "0".to_owned() } else { format!("{}, for {}", counted(count), span(oldest)) };
    let next_tick = match (handler.is_disabled, handler.is_paused) {
        (true, _) => "disabled".to_owned(),
        (_, true) => "paused".to_owned(),
        _ => optional(handler.next_at.map(relative)),
    };
    [
        handler.name.clone(),
        counted(handler.jobs),
        counted(handler.behind),
        next_tick,
        optional(handler.last_success_at.map(relative)),
        count(handler.running, handler.running_for),
        if handler.held > 0 {
            format!("{} held", counted(handler.held))
        } else {
            count(handler.waiting, handler.waiting_for)
        },
        counted(handler.dead),
    ]
}

/// Marks a count that stopped at the cap.
fn counted(count: u64) -> String {
    format!("{count}{}", if count >= Sample::MAX_COUNT.into() { "+" } else { "" })
}

fn advice(concern: &Concern, sample: &Sample) -> &'static str {
    let is_paused = |handler: &HandlerSample| handler.is_paused && concern.name.as_ref() == Some(&handler.name);
    match concern.kind {
        ConcernKind::NoScheduler if sample.shards == 0 => "If one should have, check --namespace.",
        ConcernKind::NoScheduler | ConcernKind::UnownedShards | ConcernKind::Orphaned => "See `leader nodes`.",
        ConcernKind::Behind => "See `leader missing` and `leader executions`.",
        ConcernKind::Late => "See `leader shards`.",
        ConcernKind::Paused if sample.handlers.iter().any(is_paused) => "`leader resume --all` undoes that.",
        ConcernKind::Paused => "See `leader jobs --state paused`.",
        ConcernKind::Waiting => "See `leader outbox`.",
        ConcernKind::Dead => "See `leader executions --state dead`.",
        _ => "See `leader help`.",
    }
}
