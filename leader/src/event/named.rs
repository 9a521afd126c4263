//! Enums whose values have names, in the database, in JSON and in metrics alike.

/// Declares such an enum, with `ALL`, `as_str`, `Display`, `FromStr` and serde.
macro_rules! named {
    ($(#[$meta:meta])* $type:ident { $($(#[$doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $type {
            $($(#[$doc])* $variant,)*
        }

        impl $type {
            /// Every value that this release has.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in `snake_case`, which never changes. `Display`, `FromStr` and serde use it too.
            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub(crate) fn from_name(name: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|value| value.as_str() == name)
            }
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::str::FromStr for $type {
            type Err = $crate::error::Error;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                let unknown = || Self::Err::invalid(format!("{name:?} is not one of: {}", [$($name),*].join(", ")));
                Self::from_name(name).ok_or_else(unknown)
            }
        }

        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                <String as serde::Deserialize>::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}
pub(crate) use named;

#[cfg(test)]
mod tests {
    use crate::error::ErrorKind;
    use crate::event::{RunStatus, SkipReason};

    #[test]
    fn a_value_reads_back_from_its_text_and_its_json() {
        assert_eq!(serde_json::to_value(RunStatus::TimedOut).unwrap(), "timed_out");
        for &status in RunStatus::ALL {
            assert_eq!(status.to_string().parse::<RunStatus>().unwrap(), status);
            assert_eq!(serde_json::from_value::<RunStatus>(status.as_str().into()).unwrap(), status);
        }
    }

    #[test]
    fn an_unknown_name_is_refused_with_the_known_ones() {
        let error = "late".parse::<SkipReason>().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InvalidInput);
        assert_eq!(
            error.to_string(),
            r#""late" is not one of: missed, overlap, backlog, removed, rescheduled, disabled, shedlock"#
        );
    }
}
