//! Statements that are written once, and whose values go as parameters.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use parking_lot::Mutex;

use super::script::{Access, Script};
use crate::error::Error;
use crate::store::sql::template::{Named, Query, Sql, Syntax, sql};

/// One statement, which is given a row of values with the same names each time.
pub(crate) struct Statement {
    /// Servers' logs show it, and no other statement has it.
    pub(crate) name: &'static str,
    pub(crate) query: Query,
    pub(crate) access: Access,
    pub(crate) parts: &'static [Part],
}

/// A placeholder that stands for the same SQL whatever the row.
pub(crate) type Part = (&'static str, fn(&Syntax) -> Sql);

/// The statements that have been written, by name.
#[derive(Default)]
pub(super) struct Prepared(Mutex<HashMap<&'static str, Written>>);

struct Written {
    text: Arc<str>,
    /// Which of a row's values each parameter is.
    places: Vec<usize>,
}

impl Prepared {
    pub(super) fn script(&self, syntax: &Syntax, statement: &Statement, row: &Named<'_>) -> Result<Script, Error> {
        let mut all = self.0.lock();
        let Written { text, places } = match all.entry(statement.name) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let parts = statement.parts.iter().map(|(name, write)| (*name, write(syntax)));
                let (body, places) = syntax.with_parameters(statement.query, row, parts);
                let text = sql!(syntax, "/* leader:{name} */ {body}", name = sql!(syntax, statement.name), body);
                new.insert(Written { text: text.checked()?.into(), places })
            }
        };
        let parameters = places.iter().filter_map(|place| row.get(*place)).map(|(_, value)| value.value().into());
        Ok(Script {
            text: Arc::clone(text),
            parameters: parameters.collect(),
            is_shortcut: true,
            access: statement.access,
            timeout: None,
        })
    }
}
