//! From the global options to the library's handles.

use leader::admin::Admin;
use leader::admin::internal::Inspector;
use leader::store::sql::Schema;
use leader::{Builder, ElectorFactory, Error, ErrorKind};

use crate::args::Globals;
use crate::output::Failure;

impl Globals {
    pub(crate) fn url(&self) -> Result<&str, Failure> {
        let url = self.url.as_deref().filter(|url| !url.trim().is_empty());
        url.ok_or_else(|| Failure::input("no database was named; set LEADER_URL, or pass --url"))
    }

    pub(crate) fn schema(&self) -> Schema {
        self.postgres_schema.iter().fold(Schema::new().table_prefix(&self.table_prefix), Schema::postgres_schema)
    }

    pub(crate) fn builder(&self) -> Builder {
        ElectorFactory::builder().namespace(&self.namespace).schema(self.schema()).statement_timeout(self.timeout)
    }

    /// It never creates or migrates anything.
    pub(crate) async fn admin(&self) -> Result<Admin, Failure> {
        // The library's own advice is for programmers.
        let missing = Error::new(ErrorKind::SchemaMissing, "leader's tables are missing here, or out of date");
        match self.builder().migrate(false).connect(self.url()?).await {
            Err(error) if error.kind() == missing.kind() => Err(missing.into()),
            factory => Ok(Admin::new(&factory?)?),
        }
    }

    pub(crate) fn inspector(&self) -> Result<Inspector, Failure> {
        Ok(Inspector::new(self.url()?).schema(self.schema()).statement_timeout(self.timeout))
    }

    pub(crate) fn actor(&self) -> Result<String, Failure> {
        let actor = self.actor.clone().or_else(|| whoami::username().ok());
        actor.ok_or_else(|| Failure::input("this user has no name for the audit log; pass --actor"))
    }
}
