//! The SQL that an administrator applies by hand.

use serde::Serialize;
use sha2::{Digest, Sha256};

use super::grants::grants;
use crate::error::Error;
use crate::store::sql::{Catalog, Dialect, Schema};

/// What brings a database from one version of the schema to this release's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SchemaPlan {
    /// The database that it is written for.
    #[serde(serialize_with = "dialect_name")]
    pub dialect: Dialect,
    /// The version that it starts from, which is 0 where there are no tables.
    pub from_version: u32,
    /// [`Schema::VERSION`].
    pub to_version: u32,
    /// The pending migrations. It is empty if there are none.
    pub script: String,
    /// The SHA-256 of the script, in hexadecimal.
    pub checksum: String,
    /// What a role named `app` needs afterwards, if it never migrates.
    pub grants: Vec<String>,
}

impl SchemaPlan {
    /// The plan for a database at `from_version`. From 0, the script is the canonical one.
    ///
    /// ```
    /// use leader::admin::internal::SchemaPlan;
    /// use leader::store::sql::{Dialect, Schema};
    ///
    /// let plan = SchemaPlan::new(&Schema::new(), Dialect::MySql, 0)?;
    /// assert_eq!(plan.script, Schema::new().script(Dialect::MySql)?);
    /// assert_eq!(plan.grants[0], "GRANT SELECT ON leader_versions TO app;");
    /// # Ok::<(), leader::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Schema::script`].
    pub fn new(schema: &Schema, dialect: Dialect, from_version: u32) -> Result<Self, Error> {
        let script = schema.script_after(dialect, from_version)?;
        let grants =
            grants(&Catalog::of(dialect, Schema::VERSION), &schema.in_public_by_default().syntax(dialect)?, "app");
        let checksum = hex::encode(Sha256::digest(&script));
        Ok(Self { dialect, from_version, to_version: Schema::VERSION, script, checksum, grants })
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
fn dialect_name<S: serde::Serializer>(dialect: &Dialect, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(dialect)
}
