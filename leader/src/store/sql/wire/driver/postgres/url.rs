//! What a PostgreSQL URL may say, in the spellings of libpq, JDBC, Prisma and others.

use std::env;
use std::fs::File;
use std::sync::Arc;

use sqlx::Postgres;
use sqlx::postgres::PgSslMode;

use crate::error::Error;
use crate::store::sql::wire::driver::options::{Options, Protection, Rule, Vocabulary, invalid};
use crate::store::sql::wire::driver::source::Source;

const VERIFY: &str = "write `sslmode=verify-full`";

const ON: &[&str] = &["true", "1", "require"];
const OFF: &[&str] = &["false", "0", "disable"];

const VOCABULARY: Vocabulary = &[
    (&["sslmode", "ssl-mode"], Rule::Word(&["disable", "allow", "prefer", "require", "verify-ca", "verify-full"])),
    (&["sslrootcert", "ssl-root-cert", "ssl-ca"], Rule::Path),
    (&["sslcert", "ssl-cert"], Rule::Path),
    (&["sslkey", "ssl-key"], Rule::Path),
    (&["host"], Rule::Text),
    (&["hostaddr"], Rule::Text),
    (&["port"], Rule::Text),
    (&["dbname"], Rule::Text),
    (&["user"], Rule::Text),
    (&["password"], Rule::Text),
    (&["application_name"], Rule::Text),
    (&["options"], Rule::Text),
    (&["pgbouncer"], Rule::Switch(OFF)),
    (&["ssl", "tls"], Rule::Asks(&[(OFF, Protection::None), (ON, Protection::Verified)], VERIFY)),
    (&["useSSL", "requiressl"], Rule::Asks(&[(OFF, Protection::None), (ON, Protection::Encrypted)], VERIFY)),
    (
        &["sslaccept"],
        Rule::Asks(&[(&["accept_invalid_certs"], Protection::None), (&["strict"], Protection::Verified)], VERIFY),
    ),
    (&["sslfactory", "sslhostnameverifier"], Rule::RefusedUnless(&[], VERIFY)),
    (&["channel_binding", "gssencmode"], Rule::RefusedUnless(&["disable", "prefer"], VERIFY)),
    (
        &["sslpassword", "sslidentity"],
        Rule::RefusedUnless(&[], "give `sslcert` and `sslkey` in PEM form, with no passphrase"),
    ),
    (
        &["schema", "currentSchema", "search_path"],
        Rule::RefusedUnless(&[], "use `Schema::postgres_schema`, or write `options=-csearch_path=NAME`"),
    ),
    (&["username", "database", "db"], Rule::RefusedUnless(&[], "write postgres://user:password@host/database")),
    (&["socket", "unix_socket"], Rule::RefusedUnless(&[], "write `host=` and the socket's directory")),
    (&["passfile"], Rule::RefusedUnless(&[], "set the variable PGPASSFILE")),
    (
        &["target_session_attrs", "targetServerType"],
        Rule::RefusedUnless(&["any", "read-write", "primary"], "name the primary"),
    ),
    (
        &[
            "client_encoding",
            "connect_timeout",
            "connection_limit",
            "fallback_application_name",
            "keepalives",
            "keepalives_count",
            "keepalives_idle",
            "keepalives_interval",
            "loginTimeout",
            "pool",
            "pool_max_conns",
            "pool_min_conns",
            "pool_size",
            "pool_timeout",
            "prepared_statements",
            "prepareThreshold",
            "reWriteBatchedInserts",
            "socket_timeout",
            "statement-cache-capacity",
            "statement_cache_size",
            "supa",
            "tcp_user_timeout",
            "tcpKeepAlive",
            "timezone",
        ],
        Rule::Ignored,
    ),
];

pub(super) fn read(url: &str) -> Result<Source<Postgres>, Error> {
    let (given, url) = Options::read(url, VOCABULARY)?;
    if given.get("sslrootcert") == Some("system") {
        return Err(invalid("to trust the public authorities, write `sslmode=verify-full` with no `sslrootcert`"));
    }
    let mut options = Source::<Postgres>::parse(&url)?;
    let mut variable = env::var("PGSSLROOTCERT").ok().filter(|_| given.get("sslrootcert").is_none());
    if variable.take_if(|value| value.is_empty()).is_some() {
        // sqlx has taken it for a path.
        options = options.ssl_root_cert_from_pem(Vec::new());
    }
    let has_authority = given.get("sslrootcert").is_some() || variable.is_some();
    // sqlx trusts every public authority besides the one that is named, so a chain without a name proves nothing.
    let mode = match options.get_ssl_mode() {
        PgSslMode::VerifyCa => PgSslMode::VerifyFull,
        PgSslMode::Require if has_authority => PgSslMode::VerifyFull,
        // sqlx would never try TLS.
        PgSslMode::Allow => PgSslMode::Prefer,
        mode => mode,
    };
    given.check(match mode {
        PgSslMode::VerifyFull => Protection::Verified,
        PgSslMode::Require => Protection::Encrypted,
        _ => Protection::None,
    })?;
    variable.map_or(Ok(()), |value| check_authority(&value, mode))?;
    Ok(Source::Url(Arc::new(options.ssl_mode(mode)), given))
}

/// Takes the value of `PGSSLROOTCERT`, which for sqlx may also be the certificate itself.
fn check_authority(value: &str, mode: PgSslMode) -> Result<(), Error> {
    match mode {
        PgSslMode::Disable => Ok(()),
        _ if value == "system" => Err(Error::invalid(
            "PGSSLROOTCERT=system can't be obeyed; to trust the public authorities, unset it and write \
             `sslmode=verify-full`",
        )),
        PgSslMode::VerifyFull if !value.trim_start().starts_with("-----BEGIN") && File::open(value).is_err() => {
            Err(Error::invalid("the file that PGSSLROOTCERT names can't be read"))
        }
        _ => Ok(()),
    }
}
