//! What the checks hand to the generator.

use proc_macro2::TokenStream;
use syn::{Expr, Path};

use crate::parse::OptionName;

/// What to generate. It is always legal: after a mistake, it is cut down to what decides the signature.
pub(crate) struct Plan {
    pub(crate) krate: Path,
    pub(crate) name: Expr,
    pub(crate) factory: Option<Expr>,
    pub(crate) settings: Vec<Setting>,
    pub(crate) returns: Returns,
    /// If given, the function keeps its declared return type.
    pub(crate) stand_ins: Option<StandIns>,
    pub(crate) kind: Kind,
}

/// A call to a builder's method.
pub(crate) struct Setting {
    pub(crate) name: OptionName,
    pub(crate) method: &'static str,
    pub(crate) argument: TokenStream,
}

/// Whether the body can fail.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Returns {
    Result,
    Value,
    /// The type's name doesn't say `Result`, which the compiler must confirm.
    PresumedValue,
}

/// What the function returns when its body gave nothing.
pub(crate) struct StandIns {
    pub(crate) skipped: Expr,
    pub(crate) failed: Option<Expr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    Job,
    /// Has a mistake, and will never run. Callers and `jobs![..]` should still find it.
    Faulty {
        is_job: bool,
    },
}
