//! Writes SQL from fixed templates and typed values. Nothing here does I/O.

mod batch;
mod dialect;
mod discreet;
mod literal;
mod query;
mod rows;
mod text;

#[cfg(feature = "scheduler")]
pub(crate) use self::batch::Batch;
pub(crate) use self::batch::Table;
pub use self::dialect::Dialect;
pub(crate) use self::discreet::Discreet;
#[cfg(feature = "scheduler")]
pub(crate) use self::literal::Private;
pub(crate) use self::literal::{Literal, Parameter, Value, array, decode};
pub(crate) use self::query::Query;
pub(crate) use self::rows::{Named, Rows};
pub(crate) use self::text::{Sql, Syntax, sql, statements};
