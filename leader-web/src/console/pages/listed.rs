//! A page of records, by the filter in the query.

use askama::Template;
use http::StatusCode;
use jiff::tz::TimeZone;
use leader::admin::internal::{parse_from, parse_to};
use leader::admin::{Filter, Page};
use leader::{Error, ErrorKind};

use crate::console::refusal::{Refusal, Reply};
use crate::console::visit::Visit;

pub(super) struct Listed<T> {
    pub(super) filter: Filter,
    pub(super) items: Vec<T>,
    pub(super) next: Option<String>,
    /// What is wrong with the filter. It is shown under the form, so that what was typed isn't lost.
    pub(super) mistake: Option<String>,
}

impl<T> Listed<T> {
    pub(super) async fn read<F>(visit: &Visit, list: impl FnOnce(Filter) -> F) -> Result<Self, Refusal>
    where
        F: Future<Output = Result<Page<T>, Error>>,
    {
        let read = async {
            let filter = filter(visit)?;
            let Page { items, next, .. } = list(filter.clone()).await?;
            Ok::<_, Error>(Self { filter, items, next, mistake: None })
        };
        match read.await {
            Err(error) if error.kind() == ErrorKind::InvalidInput => {
                Ok(Self { filter: Filter::new(), items: Vec::new(), next: None, mistake: Some(error.to_string()) })
            }
            read => Ok(read?),
        }
    }

    pub(super) fn render(&self, visit: &Visit, page: &impl Template) -> Reply {
        let mut response = visit.render(page)?;
        if self.mistake.is_some() {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        Ok(response)
    }
}

/// A form sends its empty fields too, and they mean "any". A link may come with parameters of others' making.
fn filter(visit: &Visit) -> Result<Filter, Error> {
    let exact = |name| Some(visit.parameter(name)).filter(|value| !value.is_empty());
    let text = |name| Some(visit.parameter(name).trim().to_owned()).filter(|value| !value.is_empty());
    let mut filter = Filter::new();
    (filter.name, filter.key, filter.search) = (text("name"), exact("key"), text("search"));
    (filter.state, filter.node, filter.error) = (text("state"), text("node"), text("error"));
    (filter.action, filter.after) = (text("action"), text("after"));
    filter.since = text("since").map(|time| parse_from(&time, &TimeZone::UTC)).transpose()?;
    filter.until = text("until").map(|time| parse_to(&time, &TimeZone::UTC)).transpose()?;
    // What is no number is refused as one that is out of range.
    filter.limit = text("limit").map(|limit| limit.parse().unwrap_or(0));
    Ok(filter)
}
