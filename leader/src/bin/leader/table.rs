//! Aligned tables, and the values in them.

use std::fmt::Display;
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use unicode_width::UnicodeWidthStr;

use crate::terminal::escape;

/// The most characters of an error that a table shows.
const EXCERPT: usize = 60;

/// A record that is one row of a table.
pub(crate) trait Row<const N: usize> {
    const HEADINGS: [&str; N];

    fn cells(&self, zone: &TimeZone) -> [String; N];
}

pub(crate) fn table<R: Row<N>, const N: usize>(records: &[R], zone: &TimeZone) -> Vec<String> {
    align([R::HEADINGS.map(str::to_owned)].into_iter().chain(records.iter().map(|record| record.cells(zone))))
}

/// An empty cell shows as a dash, so that the eye keeps its column.
pub(crate) fn align<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> Vec<String> {
    let show = |cell: String| if cell.is_empty() { "-".to_owned() } else { escape(&cell) };
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(show)).collect();
    let widths: [_; N] = std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let padded = row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width + 2 - cell.width()));
        padded.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub(crate) fn optional(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// In a form that `--from` and `--to` take.
pub(crate) fn time(time: impl Into<Option<Timestamp>>, zone: &TimeZone) -> String {
    optional(time.into().map(|time| time.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M:%S%:z").to_string()))
}

/// In its two largest units.
pub(crate) fn span(duration: Duration) -> String {
    match duration.as_secs() {
        0 => format!("{}ms", duration.as_millis()),
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3_600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3_600, seconds / 60 % 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds / 3_600 % 24),
    }
}

pub(crate) fn took(start: Option<Timestamp>, end: Option<Timestamp>) -> String {
    optional(start.zip(end).map(|(start, end)| span(end.duration_since(start).unsigned_abs())))
}

pub(crate) fn excerpt(text: Option<&str>) -> String {
    let text = text.unwrap_or_default();
    text.char_indices().nth(EXCERPT).map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}
