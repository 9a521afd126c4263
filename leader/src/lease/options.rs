//! The options of an election, and how their layers combine.

use std::time::Duration;

use serde::{Deserialize, Deserializer, de};

use crate::error::{Error, OrInvalid};

/// Options to use as a factory's [defaults](crate::Builder::defaults), or to [override](crate::Builder::override_name)
/// those of one name. What is left unset comes from the next layer.
///
/// Highest first, the layers are: the override for the name, the attribute or [`Elector`](crate::Elector), the
/// factory's defaults. With serde, durations are text such as `"30s"` or `"1h 30m"`.
///
/// ```
/// use std::time::Duration;
///
/// let options: leader::Options = serde_json::from_str(r#"{ "lease": "1m" }"#)?;
/// assert_eq!(options, leader::Options::new().lease(Duration::from_secs(60)));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Options {
    #[serde(deserialize_with = "optional_duration")]
    lease: Option<Duration>,
    #[serde(deserialize_with = "optional_duration")]
    wait: Option<Duration>,
    #[serde(deserialize_with = "optional_duration")]
    min_lease: Option<Duration>,
    #[serde(deserialize_with = "optional_duration")]
    timeout: Option<Duration>,
    auto_extend: Option<bool>,
    max_leaders: Option<u32>,
}

impl Options {
    /// Options with nothing set.
    pub fn new() -> Self {
        Self::default()
    }

    /// See [`Elector::lease`](crate::Elector::lease).
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease: Some(lease), ..self }
    }

    /// See [`Elector::wait`](crate::Elector::wait).
    pub fn wait(self, wait: Duration) -> Self {
        Self { wait: Some(wait), ..self }
    }

    /// See [`Elector::min_lease`](crate::Elector::min_lease).
    pub fn min_lease(self, min_lease: Duration) -> Self {
        Self { min_lease: Some(min_lease), ..self }
    }

    /// See [`Elector::timeout`](crate::Elector::timeout).
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// See [`Elector::auto_extend`](crate::Elector::auto_extend).
    pub fn auto_extend(self, auto_extend: bool) -> Self {
        Self { auto_extend: Some(auto_extend), ..self }
    }

    /// See [`Elector::max_leaders`](crate::Elector::max_leaders).
    pub fn max_leaders(self, max_leaders: u32) -> Self {
        Self { max_leaders: Some(max_leaders), ..self }
    }

    /// Fills what is unset from `lower`.
    pub(crate) fn or(&self, lower: &Self) -> Self {
        Self {
            lease: self.lease.or(lower.lease),
            wait: self.wait.or(lower.wait),
            min_lease: self.min_lease.or(lower.min_lease),
            timeout: self.timeout.or(lower.timeout),
            auto_extend: self.auto_extend.or(lower.auto_extend),
            max_leaders: self.max_leaders.or(lower.max_leaders),
        }
    }

    pub(crate) fn has_timeout(&self) -> bool {
        self.timeout.is_some()
    }

    /// Fills the rest with the built-in defaults, and checks the limits.
    pub(crate) fn settle(&self) -> Result<Settings, Error> {
        let settings = Settings {
            lease: self.lease.unwrap_or(Duration::from_secs(30)),
            wait: self.wait.unwrap_or_default(),
            min_lease: self.min_lease.unwrap_or_default(),
            timeout: self.timeout,
            auto_extend: self.auto_extend.unwrap_or(true),
            max_leaders: self.max_leaders.unwrap_or(1),
            slot: None,
        };
        leader_syntax::check_lease(settings.lease)
            .and_then(|()| leader_syntax::check_wait(settings.wait))
            .and_then(|()| leader_syntax::check_min_lease(settings.min_lease))
            .and_then(|()| settings.timeout.map_or(Ok(()), leader_syntax::check_timeout))
            .and_then(|()| leader_syntax::check_max_leaders(settings.max_leaders))
            .or_invalid()?;
        Ok(settings)
    }
}

/// Options that are complete and within their limits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) lease: Duration,
    pub(crate) wait: Duration,
    pub(crate) min_lease: Duration,
    pub(crate) timeout: Option<Duration>,
    pub(crate) auto_extend: bool,
    pub(crate) max_leaders: u32,
    /// The one slot to bid for, where not any will do.
    pub(crate) slot: Option<u32>,
}

impl Settings {
    /// For the leases that this crate takes by itself: one try, one holder, renewed, and free once released.
    pub(crate) fn plain(self) -> Self {
        Self { wait: Duration::ZERO, min_lease: Duration::ZERO, auto_extend: true, max_leaders: 1, ..self }
    }
}

pub(crate) fn optional_duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    struct Text(Duration);

    impl<'de> Deserialize<'de> for Text {
        fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
            deserializer.deserialize_str(Text(Duration::ZERO))
        }
    }

    impl de::Visitor<'_> for Text {
        type Value = Self;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("a duration with its unit, such as \"30s\"")
        }

        fn visit_str<E: de::Error>(self, text: &str) -> Result<Self, E> {
            leader_syntax::parse_duration(text).map(Self).map_err(E::custom)
        }
    }

    Ok(Option::<Text>::deserialize(deserializer)?.map(|text| text.0))
}
