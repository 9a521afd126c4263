//! Admin users, for a console that has no sign-in of the application's to use.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};

use super::audit::{Asked, AuditRecord, Edit, Effect};
use super::filter::Filter;
use super::handle::Admin;
use super::page::Page;
use super::password;
use super::refusal::{not_found, refused};
use super::terms::Terms;
use crate::error::{Error, OrInvalid};
use crate::store::sql::{By, Listing, Order, Row, Sql, Table, sql, unexpected};

const USERS: Order =
    Order { table: Table { name: "{users}", primary_key: &["namespace", "name"] }, by: &[By::Text("name")] };

/// What someone may do. Each role may do all that the lower ones may.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Deserialize,
    Serialize,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", parse_err_ty = Error, parse_err_fn = Error::not_one_of::<Self>)]
#[non_exhaustive]
pub enum Role {
    /// May look.
    Viewer,
    /// May also take any [action](super::Action).
    Operator,
    /// May also manage users.
    Admin,
}

impl Role {
    /// Every value that this release has.
    pub const ALL: &[Self] = Self::VARIANTS;

    /// The name in `snake_case`, as it is printed, parsed and stored.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// An admin user. There are none until one is added.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct User {
    /// The name, in lower case.
    pub name: String,
    /// What they may do.
    pub role: Role,
    /// Whether they are barred from signing in.
    pub is_disabled: bool,
    /// When they were added.
    pub created_at: Timestamp,
    /// In a [listing](Admin::users), until when too many attempts keep some or all addresses from signing in as them.
    pub locked_until: Option<Timestamp>,
}

impl User {
    fn state(&self) -> Value {
        json!({ "role": self.role, "disabled": self.is_disabled })
    }
}

/// Expects their role, and whether they are disabled.
#[doc(hidden)]
impl From<&User> for Terms {
    fn from(user: &User) -> Self {
        Self::new().expect(user.state())
    }
}

/// A change to make with [`Admin::change_user`]. A password has at least 12 characters.
#[derive(Clone)]
#[non_exhaustive]
pub enum UserChange {
    /// Adds the user.
    Add {
        /// What they may do.
        role: Role,
        /// Only its Argon2 hash is stored.
        password: String,
    },
    /// Changes their role, in their sessions too.
    SetRole(Role),
    /// Changes their password, ends their sessions, and forgets their failed sign-ins.
    SetPassword(String),
    /// Bars them from signing in, and ends their sessions.
    Disable,
    /// Undoes that, and forgets their failed sign-ins.
    Enable,
    /// Only forgets their failed sign-ins.
    Unlock,
    /// Removes them, and ends their sessions.
    Remove,
}

/// The actions of the audit log that are about users.
const VERBS: [&str; 7] =
    ["add_user", "set_role", "set_password", "disable_user", "enable_user", "unlock_user", "remove_user"];

impl UserChange {
    fn verb(&self) -> &'static str {
        let [add, set_role, set_password, disable, enable, unlock, remove] = VERBS;
        match self {
            Self::Add { .. } => add,
            Self::SetRole(_) => set_role,
            Self::SetPassword(_) => set_password,
            Self::Disable => disable,
            Self::Enable => enable,
            Self::Unlock => unlock,
            Self::Remove => remove,
        }
    }
}

/// Leaves out the password.
impl fmt::Debug for UserChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(self.verb()).finish_non_exhaustive()
    }
}

/// A user's password, as it is stored.
pub(super) struct StoredPassword {
    pub(super) hash: String,
    pub(super) is_disabled: bool,
}

/// Users' names ignore case and outer spaces.
pub(super) fn normal_name(name: &str) -> Result<String, Error> {
    let name = name.trim().to_lowercase();
    leader_syntax::check_name("user name", &name).or_invalid().map(|()| name)
}

pub(super) const USER_COLUMNS: &str = "l.name, l.role, l.disabled, l.created_at";

pub(super) fn user(row: &Row) -> Result<User, Error> {
    Ok(User {
        name: row.get("name")?,
        role: row.get::<String>("role")?.parse().map_err(|_| unexpected())?,
        is_disabled: row.get("disabled")?,
        created_at: row.get("created_at")?,
        locked_until: None,
    })
}

#[expect(clippy::missing_errors_doc, reason = "the type says it for all")]
impl Admin {
    /// The admin users of this namespace, by name.
    pub async fn users(&self, filter: &Filter) -> Result<Page<User>, Error> {
        let listing = Listing::new("users", USERS, self.factory.namespace(), sql!(self.syntax(), USER_COLUMNS));
        let lockouts = self.lockouts().await?;
        self.page(listing, filter, |row| {
            user(row).map(|user| User { locked_until: lockouts.until(&user.name), ..user })
        })
        .await
    }

    /// The [audit log](Self::audit) as someone with this role may see it. Only an admin sees the changes to users.
    #[doc(hidden)]
    pub async fn audit_for(&self, role: Role, filter: &Filter) -> Result<Page<AuditRecord>, Error> {
        let hidden = sql!(self.syntax(), "l.action NOT IN ({verbs})", verbs = self.syntax().list(VERBS));
        self.audit_where((role < Role::Admin).then_some(hidden), filter).await
    }

    /// Changes the user `name` in the name of `actor`, and gives the audit record, which has no password or hash.
    ///
    /// An actor who is a user can't demote, disable or remove the last admin.
    pub async fn change_user(&self, actor: &str, name: &str, change: UserChange) -> Result<AuditRecord, Error> {
        self.change_user_with(actor, name, change, &Terms::new()).await
    }

    /// The same, on terms. A repeat with a password is refused unless that is the user's password now.
    #[doc(hidden)]
    pub async fn change_user_with(
        &self,
        actor: &str,
        name: &str,
        mut change: UserChange,
        terms: &Terms,
    ) -> Result<AuditRecord, Error> {
        let name = normal_name(name)?;
        let role =
            if let UserChange::Add { role, .. } | UserChange::SetRole(role) = change { Some(role) } else { None };
        let asked = Asked::new(actor, change.verb())?.on(terms, &json!([name, role]))?;
        let actor = actor.trim().to_lowercase();
        let mut typed = None;
        if let UserChange::Add { password, .. } | UserChange::SetPassword(password) = &mut change {
            typed = Some(password.clone());
            *password = self.beside_keeper(|_| password::hash(std::mem::take(password))).await?;
        }
        let user = name.clone();
        let record = self.audited(asked, |edit| Box::pin(edit.change_user_as(actor, user, change))).await?;
        // The password is no part of what identifies a request: the log would then have a fast hash of it.
        if let Some(typed) = typed.filter(|_| record.is_repeat) {
            let hash = self.password_of(&name).await?.map(|stored| stored.hash);
            if !self.beside_keeper(|_| password::verify(typed, hash)).await? {
                return Err(refused(format!(
                    "this request was made before, and {name:?} has another password; make a new request to set this one"
                )));
            }
        }
        Ok(record)
    }

    pub(super) async fn password_of(&self, name: &str) -> Result<Option<StoredPassword>, Error> {
        let query = "SELECT password_hash, disabled FROM {users} WHERE {ours} AND name = {name}";
        let rows = self.rows("password", sql!(self.syntax(), query, ours = self.ours(), name)).await?;
        let read =
            |row: &Row| Ok(StoredPassword { hash: row.get("password_hash")?, is_disabled: row.get("disabled")? });
        rows.first().map(read).transpose()
    }
}

impl Edit<'_> {
    /// Whoever has the database's login can always add an admin, but users could shut themselves out.
    async fn change_user_as(&mut self, actor: String, name: String, change: UserChange) -> Result<Effect, Error> {
        let syntax = self.admin.syntax();
        let is_user = self.has_user(sql!(syntax, "name = {actor}", actor)).await?;
        let effect = self.change_user(name, change).await?;
        let was_admin = effect.before["role"] == Role::Admin.as_str() && effect.before["disabled"] == false;
        if is_user && was_admin && !self.has_user(sql!(syntax, "role = 'admin' AND disabled = 0")).await? {
            return Err(refused(format!("{} is the last admin; make another first", effect.target)));
        }
        Ok(effect)
    }

    async fn has_user(&mut self, condition: Sql) -> Result<bool, Error> {
        let query = "SELECT 1 FROM {users} WHERE {ours} AND {condition} LIMIT 1";
        Ok(self.tx.rows(sql!(self.admin.syntax(), query, ours = self.admin.ours(), condition)).await?.next().is_some())
    }

    /// Any password in `change` is already hashed.
    async fn change_user(&mut self, name: String, change: UserChange) -> Result<Effect, Error> {
        let syntax = self.admin.syntax();
        let namespace = self.admin.factory.namespace();
        let them = sql!(syntax, "{ours} AND name = {name}", ours = self.admin.ours(), name);
        let select =
            sql!(syntax, "SELECT {columns} FROM {users} l WHERE {them}", columns = sql!(syntax, USER_COLUMNS), them);
        let state = |row: Option<Row>| -> Result<Value, Error> {
            let user = row.as_ref().map(user).transpose()?;
            Ok(user.map_or(Value::Null, |user| user.state()))
        };
        let before = state(self.tx.lock(select.clone()).await?)?;
        let statement = match &change {
            UserChange::Add { .. } if !before.is_null() => {
                return Err(refused(format!("there is already a user {name:?}")));
            }
            UserChange::Add { role, password } => {
                let insert = "INSERT INTO {users} (namespace, name, role, password_hash, disabled, created_at) \
                              VALUES ({namespace}, {name}, {role}, {password}, 0, {now})";
                sql!(syntax, insert, namespace, name, role = role.as_str(), password)
            }
            _ if before.is_null() => return Err(not_found(format_args!("user {name:?}"))),
            UserChange::SetRole(role) => {
                sql!(syntax, "UPDATE {users} SET role = {role} WHERE {them}", role = role.as_str(), them)
            }
            UserChange::SetPassword(hash) => {
                sql!(syntax, "UPDATE {users} SET password_hash = {hash} WHERE {them}", hash, them)
            }
            UserChange::Disable => sql!(syntax, "UPDATE {users} SET disabled = 1 WHERE {them}", them),
            UserChange::Enable => sql!(syntax, "UPDATE {users} SET disabled = 0 WHERE {them}", them),
            UserChange::Unlock => {
                self.tx.run(self.admin.unlocking(&name)).await?;
                return Ok(Effect { target: format!("{name:?}"), after: before.clone(), before });
            }
            UserChange::Remove => sql!(syntax, "DELETE FROM {users} WHERE {them}", them),
        };
        self.tx.execute(statement).await?;
        // Enabling someone who is only locked out must not sign them out. Otherwise it ends a session that raced with
        // the disabling.
        let only_unlocks = matches!(change, UserChange::Enable) && before["disabled"] == false;
        if !matches!(change, UserChange::SetRole(_)) {
            if !only_unlocks {
                self.tx.execute(sql!(syntax, "DELETE FROM {sessions} WHERE {them}", them)).await?;
            }
            self.tx.run(self.admin.unlocking(&name)).await?;
        }
        Ok(Effect { target: format!("{name:?}"), before, after: state(self.tx.lock(select).await?)? })
    }
}
