//! Actions on one thing or on many, each from a form or as JSON.
//!
//! A form has its JSON in the field `action`, since a browser rewrites line breaks and NULs in a field, which would make
//! a key another key.

use jiff::tz::TimeZone;
use leader::admin::internal::{parse_from, parse_to};
use leader::admin::{Action, AuditRecord, Bulk, Filter, Selection, Terms};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::notice::Notice;
use super::pages;
use super::refusal::{Refusal, Reply, json};
use super::response::Response;
use super::visit::Visit;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToSelect {
    bulk: Bulk,
    filter: Filter,
}

/// Takes the terms out of a request, and reads the rest.
pub(super) fn with_terms<T: DeserializeOwned>(mut fields: Map<String, Value>) -> Result<(T, Terms), Refusal> {
    let terms = json!({ "expect": fields.remove("expect"), "request_id": fields.remove("request_id") });
    let request = serde_json::from_value(fields.into()).map_err(Refusal::invalid)?;
    Ok((request, serde_json::from_value(terms).map_err(Refusal::invalid)?))
}

pub(super) fn terms_of_form(visit: &Visit, expect: Option<Value>) -> Terms {
    let mut terms = Terms::new();
    (terms.expect, terms.request_id) = (expect, Some(visit.field("request_id")).filter(|id| !id.is_empty()));
    terms
}

/// What the button that was pressed stands for.
fn pressed<T: DeserializeOwned>(visit: &Visit) -> Result<(T, Terms), Refusal> {
    let (request, terms) = with_terms(serde_json::from_str(&visit.field("action")).map_err(Refusal::invalid)?)?;
    Ok((request, terms_of_form(visit, terms.expect)))
}

/// Leads back to the form's page, which tells what was done.
pub(super) fn done(visit: &Visit, record: &AuditRecord) -> Response {
    // An orphan's page goes with it.
    let back = if record.action == "remove_orphan" { String::new() } else { visit.field("back") };
    Notice::of(record).show_at(visit, &visit.back_to(&back))
}

pub(super) async fn preview_by_form(visit: &Visit) -> Reply {
    let ((mut action, terms), admin) = (pressed(visit)?, visit.admin());
    if let Action::Backfill { name, key, from, to, force, .. } = &mut action
        && !visit.field("from").is_empty()
    {
        let zone = admin.job(name, key).await?.job.zone().unwrap_or(TimeZone::UTC);
        (*from, *to) = (parse_from(&visit.field("from"), &zone)?, parse_to(&visit.field("to"), &zone)?);
        *force = !visit.field("force").is_empty();
    }
    pages::confirm_action(visit, &action, &admin.preview_with(visit.actor()?, action.clone(), &terms).await?)
}

pub(super) async fn preview_by_json(visit: &Visit) -> Reply {
    let (action, terms) = with_terms(visit.json()?)?;
    json(&visit.admin().preview_with(visit.actor()?, action, &terms).await?)
}

pub(super) async fn act_by_form(visit: &Visit) -> Reply {
    let (action, terms) = pressed(visit)?;
    Ok(done(visit, &visit.admin().apply_with(visit.actor()?, action, &terms).await?))
}

pub(super) async fn act_by_json(visit: &Visit) -> Reply {
    let (action, terms) = with_terms(visit.json()?)?;
    json(&visit.admin().apply_with(visit.actor()?, action, &terms).await?)
}

pub(super) async fn select_by_form(visit: &Visit) -> Reply {
    let (ToSelect { bulk, filter }, _) = pressed(visit)?;
    pages::confirm_selection(visit, &visit.admin().select(bulk, &filter).await?)
}

pub(super) async fn select_by_json(visit: &Visit) -> Reply {
    let ToSelect { bulk, filter } = visit.json()?;
    json(&visit.admin().select(bulk, &filter).await?)
}

pub(super) async fn act_on_all_by_form(visit: &Visit) -> Reply {
    let (selection, terms) = pressed::<Selection>(visit)?;
    Ok(done(visit, &visit.admin().apply_all(visit.actor()?, &selection, &terms).await?))
}

pub(super) async fn act_on_all_by_json(visit: &Visit) -> Reply {
    let (selection, terms) = with_terms::<Selection>(visit.json()?)?;
    json(&visit.admin().apply_all(visit.actor()?, &selection, &terms).await?)
}
