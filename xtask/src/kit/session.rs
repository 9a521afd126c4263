use std::time::Duration;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{
    AssertSqlSafe, ColumnIndex, Connection as _, Decode, MySqlConnection, PgConnection, Row, SqliteConnection, Type,
};

use crate::Backend;

/// One held connection, whose transactions and locks last until it is dropped.
///
/// SQL is sent as it is, and may hold several statements.
#[derive(Debug)]
pub struct Session(Connection);

#[derive(Debug)]
enum Connection {
    Postgres(PgConnection),
    MySql(MySqlConnection),
    Sqlite(SqliteConnection),
}

/// Compiles `$body` once for each driver, as their connections share no object-safe trait.
macro_rules! on_driver {
    ($connection:expr, |$driver:ident| $body:expr) => {
        match $connection {
            Connection::Postgres($driver) => $body,
            Connection::MySql($driver) => $body,
            Connection::Sqlite($driver) => $body,
        }
    };
}

impl Session {
    /// Connects to any URL, such as a [`Proxy`](super::Proxy)'s or a [`User`](super::User)'s.
    ///
    /// # Errors
    ///
    /// If the driver can't connect or log in.
    pub async fn connect(backend: Backend, url: &str) -> sqlx::Result<Self> {
        // Boxed, because the drivers' futures would make every test's future huge.
        Ok(Self(match backend {
            Backend::Postgres => Connection::Postgres(Box::pin(PgConnection::connect(url)).await?),
            Backend::MySql => Connection::MySql(Box::pin(MySqlConnection::connect(url)).await?),
            Backend::Sqlite => {
                let options = url.parse::<SqliteConnectOptions>()?.busy_timeout(Duration::from_secs(30));
                Connection::Sqlite(Box::pin(SqliteConnection::connect_with(&options)).await?)
            }
        }))
    }

    /// Runs SQL that is allowed to fail.
    ///
    /// # Errors
    ///
    /// The driver's, from the first statement that fails.
    pub async fn try_execute(&mut self, sql: &str) -> sqlx::Result<()> {
        let query = sqlx::raw_sql(AssertSqlSafe(sql));
        on_driver!(&mut self.0, |driver| query.execute(driver).await.map(drop))
    }

    /// Runs SQL, and panics with it on an error.
    pub async fn execute(&mut self, sql: &str) {
        self.try_execute(sql).await.unwrap_or_else(|error| panic!("{error}\nin: {sql}"));
    }

    /// The first column of every row, which must be a whole number.
    pub async fn ints(&mut self, sql: &str) -> Vec<i64> {
        let parse = |text: &String| text.parse().unwrap_or_else(|_| panic!("{text:?} is not an integer\nin: {sql}"));
        self.texts(sql).await.iter().map(parse).collect()
    }

    /// The first column of every row as text, which must not be `NULL`. Binary columns are read as UTF-8.
    pub async fn texts(&mut self, sql: &str) -> Vec<String> {
        self.try_texts(sql).await.unwrap_or_else(|error| panic!("{error}\nin: {sql}"))
    }

    pub(super) async fn try_texts(&mut self, sql: &str) -> sqlx::Result<Vec<String>> {
        let query = sqlx::raw_sql(AssertSqlSafe(sql));
        on_driver!(&mut self.0, |driver| query.fetch_all(driver).await?.iter().map(first_column).collect())
    }

    /// Says goodbye and waits, where dropping would leave SQLite's file open for a moment longer.
    pub(super) async fn close(self) {
        let _ = on_driver!(self.0, |driver| driver.close().await);
    }
}

fn first_column<R: Row>(row: &R) -> sqlx::Result<String>
where
    usize: ColumnIndex<R>,
    for<'r> Vec<u8>: Decode<'r, R::Database> + Type<R::Database>,
    for<'r> String: Decode<'r, R::Database>,
{
    let text = match row.try_get::<Option<Vec<u8>>, _>(0) {
        Ok(bytes) => bytes.map(String::from_utf8).transpose().map_err(|error| sqlx::Error::Decode(error.into()))?,
        // Unprepared statements answer in text, whatever the column's type.
        Err(_) => row.try_get_unchecked::<Option<String>, _>(0)?,
    };
    text.ok_or_else(|| sqlx::Error::Decode("the first column is NULL".into()))
}
