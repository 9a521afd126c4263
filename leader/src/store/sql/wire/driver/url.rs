//! Picks the driver for a URL.

use std::sync::Arc;

use super::traits::Connector;
use crate::error::{Error, ErrorKind};
use crate::store::sql::template::Dialect;

/// Takes a URL, and whether a missing file is to be created.
type FromUrl = fn(&str, bool) -> Result<Arc<dyn Connector>, Error>;

const BUILT_IN: &[(Dialect, FromUrl)] = &[
    #[cfg(feature = "postgres")]
    (Dialect::Postgres, |url, _| super::postgres::from_url(url)),
    #[cfg(feature = "mysql")]
    (Dialect::MySql, |url, _| super::mysql::from_url(url)),
    #[cfg(feature = "sqlite")]
    (Dialect::Sqlite, super::sqlite::from_url),
];

/// Picks the driver for a URL. No message repeats the URL, which may hold a password.
pub(crate) fn connector(url: &str, creates_file: bool) -> Result<Arc<dyn Connector>, Error> {
    connector_among(BUILT_IN, url, creates_file)
}

fn connector_among(drivers: &[(Dialect, FromUrl)], url: &str, creates_file: bool) -> Result<Arc<dyn Connector>, Error> {
    let (scheme, rest) = url.trim().split_once(':').unwrap_or_default();
    let (scheme, feature) = match scheme.to_ascii_lowercase().as_str() {
        "postgres" | "postgresql" => (Dialect::Postgres, "postgres"),
        "mysql" | "mariadb" => (Dialect::MySql, "mysql"),
        "sqlite" | "sqlite3" => (Dialect::Sqlite, "sqlite"),
        _ => {
            return Err(Error::invalid(
                "a database URL must start with postgres://, mysql://, mariadb://, sqlite:, redis://, valkey://, \
                 redis+sentinel://, etcd:// or kubernetes://",
            ));
        }
    };
    if scheme != Dialect::Sqlite && !rest.starts_with("//") {
        return Err(Error::invalid(format!("a {scheme} URL looks like {feature}://user:password@host/database")));
    }
    let Some((_, from_url)) = drivers.iter().find(|(dialect, _)| *dialect == scheme) else {
        let message =
            format!("this build has no {scheme} driver; turn on the `{feature}` feature of the `leader` crate");
        return Err(Error::new(ErrorKind::Unsupported, message));
    };
    from_url(&format!("{feature}:{rest}"), creates_file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_driver_that_was_left_out_is_named_with_its_feature() {
        for (left_out, feature) in
            [(Dialect::Postgres, "postgres"), (Dialect::MySql, "mysql"), (Dialect::Sqlite, "sqlite")]
        {
            let others: Vec<_> = BUILT_IN.iter().copied().filter(|(dialect, _)| *dialect != left_out).collect();
            let error = connector_among(&others, &format!("{feature}://app:secret@127.0.0.1/app"), true).err().unwrap();
            assert_eq!(error.kind(), ErrorKind::Unsupported);
            assert!(error.to_string().contains(&format!("turn on the `{feature}` feature")), "{error}");
            assert!(!format!("{error:?}").contains("secret"));
        }
    }
}
