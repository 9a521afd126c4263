//! Signing in and out. Sessions and failed attempts are in the database, so every replica sees the same.

use std::fmt;
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};

use super::attempts::{SIGN_INS, Source, device_token};
use super::handle::Admin;
use super::password;
use super::users::{USER_COLUMNS, User, UserChange, normal_name, user};
use crate::error::Error;
use crate::store::sql::{By, Listing, Order, Purpose, Request, Sql, Table, sql};

const SESSIONS: Order = Order {
    table: Table { name: "{sessions}", primary_key: &["namespace", "token_hash"] },
    by: &[By::Text("token_hash")],
};

const LIFETIME: Duration = Duration::from_secs(12 * 3_600);

/// The sign-ins that one process works on at a time. More are turned away before they cost anything.
static UNDER_WAY: Semaphore = Semaphore::const_new(32);
/// Further ones for those who have signed in before, so that strangers can't keep them out.
static RESERVED: Semaphore = Semaphore::const_new(8);

/// What came of [`Admin::sign_in`].
#[derive(Debug)]
#[non_exhaustive]
pub enum SignIn {
    /// The user is signed in.
    Accepted(Session),
    /// There is no such user, they are disabled, or the password is wrong. Which it is stays unsaid.
    Refused,
    /// There have been too many attempts, and the password was not looked at.
    #[non_exhaustive]
    Throttled {
        /// When to try again.
        retry_after: Duration,
    },
}

/// A signed-in user, for 12 hours.
#[derive(Clone)]
pub struct Session {
    token: String,
    user: User,
    device_token: Option<String>,
}

impl Session {
    /// The secret that stands for the session, as hexadecimal digits. Only its hash is stored.
    pub fn token(&self) -> &str {
        &self.token
    }

    /// A second secret for forms to carry, which doesn't give the first away.
    pub fn csrf_token(&self) -> String {
        password::derive("csrf", &self.token)
    }

    /// After a sign-in, a secret for the device to keep, and to show as its [`Source`] next time. It lets nobody in,
    /// and works until the password changes.
    pub fn device_token(&self) -> Option<&str> {
        self.device_token.as_deref()
    }

    /// The user, as they are now.
    pub fn user(&self) -> &User {
        &self.user
    }
}

/// Leaves out the tokens.
impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("user", &self.user).finish_non_exhaustive()
    }
}

impl Admin {
    /// Checks a password and starts a session. In 15 minutes a name gets five attempts from each address, and 50 from
    /// all, whether or not it exists. A device that has signed in before gets five of its own, whatever others do.
    #[doc(hidden)]
    pub async fn sign_in(&self, name: &str, password: &str, source: &Source) -> Result<SignIn, Error> {
        let (Ok(name), true) = (normal_name(name), password.len() <= password::MAX_BYTES) else {
            return Ok(SignIn::Refused);
        };
        let Some(turn) = self.turn(&name, source).await? else {
            return Ok(SignIn::Throttled { retry_after: Duration::from_secs(1) });
        };
        let (password, source) = (password.to_owned(), source.clone());
        self.beside_keeper(|admin| async move {
            let _turn = turn;
            admin.try_sign_in(&name, password, &source).await
        })
        .await
    }

    /// Changes a user's own password, whatever their role, if `current` is right. That ends all their sessions, and
    /// this gives a new one.
    #[doc(hidden)]
    pub async fn change_password(&self, session: &Session, current: &str, new: &str) -> Result<SignIn, Error> {
        password::check(new)?;
        let name = &session.user.name;
        let source = Source::of_session(&session.token);
        match self.sign_in(name, current, &source).await? {
            SignIn::Accepted(_) => self.change_user(name, name, UserChange::SetPassword(new.to_owned())).await?,
            refusal => return Ok(refusal),
        };
        self.sign_in(name, new, &source).await
    }

    /// The session that `token` stands for, unless it has ended or its user has been disabled.
    #[doc(hidden)]
    pub async fn session(&self, token: &str) -> Result<Option<Session>, Error> {
        let query = sql!(
            self.syntax(),
            "SELECT {columns} FROM {users} l WHERE l.{ours} AND l.disabled = 0 AND (l.name, l.password_hash) IN \
             (SELECT name, password_hash FROM {sessions} WHERE {is_session} AND expires_at > {instant})",
            columns = sql!(self.syntax(), USER_COLUMNS),
            ours = self.ours(),
            is_session = self.is_session(token),
        );
        let rows = self.rows("session", query).await?;
        rows.first()
            .map(|row| Ok(Session { token: token.to_owned(), user: user(row)?, device_token: None }))
            .transpose()
    }

    /// Ends the session that `token` stands for, if there is one.
    #[doc(hidden)]
    pub async fn sign_out(&self, token: &str) -> Result<(), Error> {
        let delete =
            sql!(self.syntax(), "DELETE FROM {sessions} WHERE {is_session}", is_session = self.is_session(token));
        let request = Request::write("sign_out", Purpose::Change, vec![delete]);
        self.beside_keeper(|admin| async move { admin.database.send(request).await.map(drop) }).await
    }

    fn is_session(&self, token: &str) -> Sql {
        sql!(
            self.syntax(),
            "{ours} AND token_hash = {hash}",
            ours = self.ours(),
            hash = password::derive("session", token)
        )
    }

    /// A token is checked before it takes a reserved turn. That costs one read, as any session cookie does.
    async fn turn(&self, name: &str, source: &Source) -> Result<Option<SemaphorePermit<'static>>, Error> {
        if let Ok(turn) = UNDER_WAY.try_acquire() {
            return Ok(Some(turn));
        }
        let is_known = source.has_token() && source.proof(self.hash_to_sign_in(name).await?.as_deref()).is_some();
        Ok(if is_known { RESERVED.try_acquire().ok() } else { None })
    }

    async fn hash_to_sign_in(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(self.password_of(name).await?.filter(|stored| !stored.is_disabled).map(|stored| stored.hash))
    }

    async fn try_sign_in(&self, name: &str, password: String, source: &Source) -> Result<SignIn, Error> {
        let syntax = self.syntax();
        let namespace = self.factory.namespace();
        self.prune_expired("prune_sign_ins", SIGN_INS).await?;
        let hash = self.hash_to_sign_in(name).await?;
        let counts = source.counts(name, hash.as_deref());
        for (count, limit) in &counts {
            if let Some(retry_after) = self.count_attempt(count, *limit).await? {
                return Ok(SignIn::Throttled { retry_after });
            }
        }
        if !password::verify(password, hash.clone()).await? {
            return Ok(SignIn::Refused);
        }
        self.prune_expired("prune_sessions", SESSIONS).await?;
        // A session is tied to the password that opened it, so a change that races with this still ends it.
        let token = password::token()?;
        let insert = sql!(
            syntax,
            "INSERT INTO {sessions} (namespace, token_hash, name, password_hash, expires_at) \
             VALUES ({namespace}, {token_hash}, {name}, {hash}, {now} + {lifetime})",
            token_hash = password::derive("session", &token),
            hash = hash.as_deref(),
            lifetime = LIFETIME,
            namespace,
            name,
        );
        // Only this source's count, or guessers elsewhere would get a fresh allowance.
        let script = [insert].into_iter().chain(counts.first().map(|(count, _)| self.forgetting(count))).collect();
        self.database.send(Request::write("sign_in", Purpose::Change, script)).await?;
        let device_token = hash.as_deref().map(device_token).transpose()?;
        Ok(self
            .session(&token)
            .await?
            .map_or(SignIn::Refused, |session| SignIn::Accepted(Session { device_token, ..session })))
    }

    async fn prune_expired(&self, name: &'static str, order: Order) -> Result<(), Error> {
        let mut listing = Listing::new(name, order, self.factory.namespace(), sql!(self.syntax(), "0 AS bytes"));
        listing.filter.push(sql!(self.syntax(), "l.expires_at < {instant}"));
        self.database.sweep(&listing, 100).await.map(drop)
    }
}

#[cfg(all(test, feature = "sqlite"))]
mod tests {
    use super::*;
    use crate::admin::users::Role;
    use crate::election::ElectorFactory;

    #[tokio::test]
    async fn a_flood_keeps_out_only_strangers() {
        const PASSWORD: &str = "correct horse battery";
        let directory = tempfile::tempdir().unwrap();
        let url = format!("sqlite:{}", directory.path().join("db").display());
        let admin = Admin::new(&ElectorFactory::connect(&url).await.unwrap()).unwrap();
        let add = UserChange::Add { role: Role::Viewer, password: PASSWORD.into() };
        admin.change_user("set-up", "ada", add).await.unwrap();
        let SignIn::Accepted(session) = admin.sign_in("ada", PASSWORD, &Source::new()).await.unwrap() else {
            panic!("refused")
        };

        let _flood = UNDER_WAY.acquire_many(32).await.unwrap();
        let from = async |device| admin.sign_in("ada", PASSWORD, &Source::new().device(device)).await.unwrap();
        assert!(matches!(from("made up").await, SignIn::Throttled { .. }));
        assert!(matches!(from(session.device_token().unwrap()).await, SignIn::Accepted(_)));
        assert!(matches!(admin.change_password(&session, PASSWORD, PASSWORD).await, Ok(SignIn::Accepted(_))));
    }
}
